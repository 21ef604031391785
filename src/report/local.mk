libmemwatch_a_SOURCES += \
	src/report/budget.c \
	src/report/budget.h \
	src/report/calls.c \
	src/report/calls.h \
	src/report/diff/compare.c \
	src/report/diff/compare.h \
	src/report/diff/data.c \
	src/report/diff/data.h \
	src/report/diff/diff.c \
	src/report/diff/diff.h \
	src/report/diff/text.c \
	src/report/diff/text.h \
	src/report/fields.c \
	src/report/fields.h \
	src/report/formats/assets.S \
	src/report/formats/brief.c \
	src/report/formats/brief.h \
	src/report/formats/curves.c \
	src/report/formats/curves.h \
	src/report/formats/flamegraph.c \
	src/report/formats/flamegraph.h \
	src/report/formats/html.c \
	src/report/formats/html.h \
	src/report/formats/json.c \
	src/report/formats/json.h \
	src/report/formats/lists.c \
	src/report/formats/lists.h \
	src/report/formats/markup.c \
	src/report/formats/markup.h \
	src/report/formats/massif.c \
	src/report/formats/massif.h \
	src/report/formats/perfetto.c \
	src/report/formats/perfetto.h \
	src/report/formats/pprof.c \
	src/report/formats/pprof.h \
	src/report/formats/profile.c \
	src/report/formats/profile.h \
	src/report/formats/proto.c \
	src/report/formats/proto.h \
	src/report/formats/speedscope.c \
	src/report/formats/speedscope.h \
	src/report/formats/table.c \
	src/report/formats/table.h \
	src/report/formats/timeline.c \
	src/report/formats/timeline.h \
	src/report/formats/trie.c \
	src/report/formats/trie.h \
	src/report/layout.c \
	src/report/layout.h \
	src/report/report.c \
	src/report/report.h \
	src/report/schema.c \
	src/report/schema.h \
	src/report/summary/advice.c \
	src/report/summary/advice.h \
	src/report/summary/findings.c \
	src/report/summary/findings.h \
	src/report/summary/headline.c \
	src/report/summary/headline.h \
	src/report/summary/histogram.c \
	src/report/summary/histogram.h \
	src/report/summary/section.c \
	src/report/summary/section.h \
	src/report/summary/summary.c \
	src/report/summary/summary.h \
	src/report/summary/tree.c \
	src/report/summary/tree.h \
	src/report/warnings.c \
	src/report/warnings.h

report_assets = src/report/formats/page.css src/report/formats/page.html \
	src/report/formats/page.js src/report/formats/picture.css
EXTRA_DIST += $(report_assets)
# The object has the second name if the library has assembler flags of its own.
report_assets_object = src/report/formats/assets.o src/report/formats/mw-assets.o
$(report_assets_object): $(report_assets)

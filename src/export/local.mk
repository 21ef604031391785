libmemwatch_a_SOURCES += \
	src/export/assets.S \
	src/export/curves.c src/export/curves.h \
	src/export/export.c src/export/export.h \
	src/export/flamegraph.c \
	src/export/html.c \
	src/export/markup.c src/export/markup.h \
	src/export/massif.c \
	src/export/perfetto.c \
	src/export/pprof.c \
	src/export/profile.c src/export/profile.h \
	src/export/proto.c src/export/proto.h \
	src/export/speedscope.c \
	src/export/stream.c src/export/stream.h \
	src/export/timeline.c \
	src/export/trie.c src/export/trie.h \
	src/export/writers.h

export_assets = src/export/page.css src/export/page.html src/export/page.js src/export/picture.css
EXTRA_DIST += $(export_assets)
# The object has the second name if the library has assembler flags of its own.
export_assets_object = src/export/assets.o src/export/mw-assets.o
$(export_assets_object): $(export_assets)

libmemwatch_a_SOURCES += \
	src/report/advice.c \
	src/report/brief.c \
	src/report/budget.c src/report/budget.h \
	src/report/compare.h \
	src/report/condense.c \
	src/report/diff.c src/report/diff.h \
	src/report/diff_data.c \
	src/report/diff_text.c \
	src/report/formats.h \
	src/report/frames.c src/report/frames.h \
	src/report/headline.c \
	src/report/histogram.c \
	src/report/json.c \
	src/report/jsonout.c src/report/jsonout.h \
	src/report/lists.c \
	src/report/log.c src/report/log.h \
	src/report/match.c src/report/match.h \
	src/report/page.c src/report/page.h \
	src/report/ranking.h \
	src/report/report.c src/report/report.h \
	src/report/rows.c src/report/rows.h \
	src/report/runtime.c src/report/runtime.h \
	src/report/section.c src/report/section.h \
	src/report/shared.c src/report/shared.h \
	src/report/shorten.c src/report/shorten.h \
	src/report/summary.c src/report/summary.h \
	src/report/suppress.c src/report/suppress.h \
	src/report/title.c \
	src/report/tree.c \
	src/report/view.c \
	src/report/walk.c \
	src/report/warnings.c \
	src/report/who.c src/report/who.h

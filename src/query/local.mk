libmemwatch_a_SOURCES += \
	src/query/baselines.c \
	src/query/baselines.h \
	src/query/common_calls.c \
	src/query/common_calls.h \
	src/query/condense.c \
	src/query/frames.c \
	src/query/frames.h \
	src/query/match.c \
	src/query/match.h \
	src/query/process_names.c \
	src/query/process_names.h \
	src/query/ranking.h \
	src/query/rows.c \
	src/query/rows.h \
	src/query/runtime.c \
	src/query/runtime.h \
	src/query/shorten.c \
	src/query/shorten.h \
	src/query/suppress.c \
	src/query/suppress.h \
	src/query/title.c \
	src/query/view.c \
	src/query/walk.c

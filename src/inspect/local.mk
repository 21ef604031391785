libmemwatch_a_SOURCES += \
	src/inspect/blocks.c \
	src/inspect/blocks.h \
	src/inspect/contents.h \
	src/inspect/core_events.c \
	src/inspect/core_events.h \
	src/inspect/events.c \
	src/inspect/events.h \
	src/inspect/graph.c \
	src/inspect/graph.h \
	src/inspect/path_events.c \
	src/inspect/path_events.h \
	src/inspect/progress.h \
	src/inspect/range.h \
	src/inspect/reach.c \
	src/inspect/reach.h

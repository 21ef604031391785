libmemwatch_a_SOURCES += \
	src/inspect/blocks.c \
	src/inspect/blocks.h \
	src/inspect/contents.h \
	src/inspect/graph.c \
	src/inspect/graph.h \
	src/inspect/progress.h \
	src/inspect/range.h \
	src/inspect/reach.c \
	src/inspect/reach.h

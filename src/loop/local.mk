libmemwatch_a_SOURCES += \
	src/loop/attach.c \
	src/loop/front.c \
	src/loop/front.h \
	src/loop/live.c \
	src/loop/live.h \
	src/loop/modes.h \
	src/loop/offline.c \
	src/loop/output.c \
	src/loop/output.h \
	src/loop/pipeline.c \
	src/loop/pipeline.h \
	src/loop/place.c \
	src/loop/place.h \
	src/loop/replay.c \
	src/loop/replay.h \
	src/loop/run.c \
	src/loop/signals.c \
	src/loop/signals.h

libmemwatch_a_SOURCES += \
	src/inspect/dump/capture.c \
	src/inspect/dump/capture.h \
	src/inspect/dump/code.c \
	src/inspect/dump/code.h \
	src/inspect/dump/core.c \
	src/inspect/dump/core.h \
	src/inspect/dump/core_files.c \
	src/inspect/dump/core_kinds.c \
	src/inspect/dump/core_layout.c \
	src/inspect/dump/core_notes.c \
	src/inspect/dump/dump.c \
	src/inspect/dump/dump.h \
	src/inspect/dump/holder.c \
	src/inspect/dump/holder.h \
	src/inspect/dump/live.c \
	src/inspect/dump/live.h \
	src/inspect/dump/obstacles.c \
	src/inspect/dump/obstacles.h \
	src/inspect/dump/seize.c \
	src/inspect/dump/seize.h \
	src/inspect/dump/source.h \
	src/inspect/dump/survey.c \
	src/inspect/dump/survey.h \
	src/inspect/dump/take.c

libmemwatch_a_SOURCES += \
	src/runtimes/v8/code.c \
	src/runtimes/v8/code.h \
	src/runtimes/v8/frames.c \
	src/runtimes/v8/frames.h \
	src/runtimes/v8/function.c \
	src/runtimes/v8/function.h \
	src/runtimes/v8/layout.c \
	src/runtimes/v8/layout.h \
	src/runtimes/v8/lines.c \
	src/runtimes/v8/lines.h \
	src/runtimes/v8/objects.c \
	src/runtimes/v8/objects.h \
	src/runtimes/v8/strings.c \
	src/runtimes/v8/strings.h \
	src/runtimes/v8/translation.c \
	src/runtimes/v8/translation.h \
	src/runtimes/v8/v8.c \
	src/runtimes/v8/v8.h

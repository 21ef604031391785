libmemwatch_a_SOURCES += \
	src/runtimes/python/chain.h \
	src/runtimes/python/detect.c \
	src/runtimes/python/detect.h \
	src/runtimes/python/layout.h \
	src/runtimes/python/layouts.c \
	src/runtimes/python/lines.h \
	src/runtimes/python/loop.c \
	src/runtimes/python/loop.h \
	src/runtimes/python/python.c \
	src/runtimes/python/python.h \
	src/runtimes/python/reader.c \
	src/runtimes/python/reader.h \
	src/runtimes/python/text.h

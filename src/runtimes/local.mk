libmemwatch_a_SOURCES += \
	src/runtimes/check.h \
	src/runtimes/go/locate.c \
	src/runtimes/go/locate.h \
	src/runtimes/go/pclntab.c \
	src/runtimes/go/pclntab.h \
	src/runtimes/runtime.c \
	src/runtimes/runtime.h \
	src/runtimes/trail.h

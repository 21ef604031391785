libmemwatch_a_SOURCES += \
	src/runtimes/go/pclntab.c \
	src/runtimes/go/pclntab.h \
	src/runtimes/runtime.c \
	src/runtimes/runtime.h

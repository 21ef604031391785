libmemwatch_a_SOURCES += \
	src/runtimes/go/pclntab.c \
	src/runtimes/go/pclntab.h

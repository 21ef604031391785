libmemwatch_a_SOURCES += \
	src/runtimes/jvm/code.c \
	src/runtimes/jvm/code.h \
	src/runtimes/jvm/identity.c \
	src/runtimes/jvm/identity.h \
	src/runtimes/jvm/jvm.c \
	src/runtimes/jvm/jvm.h \
	src/runtimes/jvm/layout.c \
	src/runtimes/jvm/layout.h \
	src/runtimes/jvm/methods.c \
	src/runtimes/jvm/methods.h \
	src/runtimes/jvm/names.c \
	src/runtimes/jvm/names.h \
	src/runtimes/jvm/scopes.c \
	src/runtimes/jvm/scopes.h \
	src/runtimes/jvm/stream.c \
	src/runtimes/jvm/stream.h

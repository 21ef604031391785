libmemwatch_a_SOURCES += \
	src/inject/agent_file.c \
	src/inject/agent_file.h \
	src/inject/cave.c \
	src/inject/cave.h \
	src/inject/channel.c \
	src/inject/channel.h \
	src/inject/frozen_copy.c \
	src/inject/frozen_copy.h \
	src/inject/functions.c \
	src/inject/functions.h \
	src/inject/hooks.c \
	src/inject/hooks.h \
	src/inject/injection.c \
	src/inject/injection.h \
	src/inject/journal.c \
	src/inject/journal.h \
	src/inject/next_stop.c \
	src/inject/next_stop.h \
	src/inject/remote.c \
	src/inject/remote.h \
	src/inject/sandbox.c \
	src/inject/sandbox.h \
	src/inject/shadow_stack.c \
	src/inject/shadow_stack.h \
	src/inject/thread_state.c \
	src/inject/thread_state.h

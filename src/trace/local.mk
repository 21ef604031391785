libmemwatch_a_SOURCES += \
	src/trace/attach.c \
	src/trace/births.c \
	src/trace/calls.c \
	src/trace/census.c \
	src/trace/launch.c \
	src/trace/launch.h \
	src/trace/mappings.c \
	src/trace/observer.h \
	src/trace/pause.c \
	src/trace/pause.h \
	src/trace/refusal.c \
	src/trace/refusal.h \
	src/trace/run_info.c \
	src/trace/state.h \
	src/trace/stops.c \
	src/trace/syscalls.c \
	src/trace/syscalls.h \
	src/trace/tracer.c \
	src/trace/tracer.h \
	src/trace/tree.c \
	src/trace/turns.c \
	src/trace/wait.c

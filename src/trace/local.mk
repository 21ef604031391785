libmemwatch_a_SOURCES += \
	src/trace/attach.c \
	src/trace/calls.c \
	src/trace/clone_exec.c \
	src/trace/idle_wait.c \
	src/trace/idle_wait.h \
	src/trace/launch.c \
	src/trace/launch.h \
	src/trace/mapping_lock.c \
	src/trace/mappings.c \
	src/trace/measurer.c \
	src/trace/measurer.h \
	src/trace/observer.h \
	src/trace/proc_poll.c \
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
	src/trace/wait.c

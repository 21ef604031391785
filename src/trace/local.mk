libmemwatch_a_SOURCES += \
	src/trace/allowance.h \
	src/trace/attach.c \
	src/trace/births.c \
	src/trace/calls.c \
	src/trace/census.c \
	src/trace/launch.c \
	src/trace/launch.h \
	src/trace/mappings.c \
	src/trace/maps.c \
	src/trace/maps.h \
	src/trace/observer.h \
	src/trace/oom.c \
	src/trace/oom.h \
	src/trace/pages.c \
	src/trace/pages.h \
	src/trace/pause.c \
	src/trace/pause.h \
	src/trace/pss.c \
	src/trace/refusal.c \
	src/trace/refusal.h \
	src/trace/residency.c \
	src/trace/run_info.c \
	src/trace/state.h \
	src/trace/stops.c \
	src/trace/syscalls.c \
	src/trace/syscalls.h \
	src/trace/tracer.c \
	src/trace/tracer.h \
	src/trace/tree.c \
	src/trace/turns.c \
	src/trace/wait.c \
	src/trace/touched.c src/trace/touched.h \
	src/trace/touched_ledger.c src/trace/touched_ledger.h \
	src/trace/touched_perf.c src/trace/touched_perf.h

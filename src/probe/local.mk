libmemwatch_a_SOURCES += \
	src/probe/agent_file.c src/probe/agent_file.h \
	src/probe/allocator_table.c src/probe/allocator_table.h \
	src/probe/allocators.c src/probe/allocators.h \
	src/probe/calls.c src/probe/calls.h \
	src/probe/cave.c src/probe/cave.h \
	src/probe/channel.c src/probe/channel.h \
	src/probe/expr.c src/probe/expr.h \
	src/probe/functions.c src/probe/functions.h \
	src/probe/hooks.c src/probe/hooks.h \
	src/probe/journal.c src/probe/journal.h \
	src/probe/listener.c src/probe/listener.h \
	src/probe/named.c src/probe/named.h \
	src/probe/named_arenas.c src/probe/named_arenas.h \
	src/probe/named_finish.c \
	src/probe/named_inlined.c \
	src/probe/named_nearest.c \
	src/probe/named_plan.c \
	src/probe/named_record.c \
	src/probe/named_stacks.c \
	src/probe/named_state.h \
	src/probe/params.c src/probe/params.h \
	src/probe/params_index.c src/probe/params_index.h \
	src/probe/params_location.c src/probe/params_location.h \
	src/probe/params_type.c src/probe/params_type.h \
	src/probe/probe.c src/probe/probe.h \
	src/probe/process.c src/probe/process.h \
	src/probe/remote.c src/probe/remote.h \
	src/probe/ring.c src/probe/ring.h \
	src/probe/rules.c src/probe/rules.h \
	src/probe/sandbox.c src/probe/sandbox.h \
	src/probe/spec.c src/probe/spec.h \
	src/probe/threads.c src/probe/threads.h

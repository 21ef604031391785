libmemwatch_a_SOURCES += \
	src/arch/inject.h src/arch/inject_arm.c src/arch/inject_x86.c \
	src/probe/agent_file.c src/probe/agent_file.h \
	src/probe/allocator_table.c src/probe/allocator_table.h \
	src/probe/allocators.c src/probe/allocators.h \
	src/probe/calls.c src/probe/calls.h \
	src/probe/cave.c src/probe/cave.h \
	src/probe/channel.c src/probe/channel.h \
	src/probe/hooks.c src/probe/hooks.h \
	src/probe/journal.c src/probe/journal.h \
	src/probe/listener.c src/probe/listener.h \
	src/probe/probe.c src/probe/probe.h \
	src/probe/process.c src/probe/process.h \
	src/probe/remote.c src/probe/remote.h \
	src/probe/ring.c src/probe/ring.h \
	src/probe/rules.c src/probe/rules.h \
	src/probe/sandbox.c src/probe/sandbox.h \
	src/probe/threads.c src/probe/threads.h

libmemwatch_a_SOURCES += \
	src/arch/calls.c src/arch/calls.h \
	src/arch/patch.c src/arch/patch.h \
	src/arch/patch_arm.c \
	src/arch/patch_isa.h \
	src/arch/patch_x86.c \
	src/probe/expr.c src/probe/expr.h \
	src/probe/functions.c src/probe/functions.h \
	src/probe/named.c src/probe/named.h \
	src/probe/named_arenas.c src/probe/named_arenas.h \
	src/probe/named_finish.c \
	src/probe/named_inlined.c \
	src/probe/named_nearest.c \
	src/probe/named_plan.c \
	src/probe/named_record.c \
	src/probe/named_stacks.c src/probe/named_state.h \
	src/probe/params.c src/probe/params.h \
	src/probe/params_index.c src/probe/params_index.h \
	src/probe/params_type.c src/probe/params_type.h \
	src/probe/spec.c src/probe/spec.h

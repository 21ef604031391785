libmemwatch_a_SOURCES += \
	src/arch/arch.h \
	src/arch/syscall_site.c \
	src/arch/syscall_site.h \
	src/arch/arm.c \
	src/arch/calls.c src/arch/calls.h \
	src/arch/emit.h \
	src/arch/inject.h \
	src/arch/inject_arm.c \
	src/arch/inject_x86.c \
	src/arch/patch.c src/arch/patch.h \
	src/arch/patch_arm.c \
	src/arch/patch_isa.h \
	src/arch/patch_x86.c \
	src/arch/references.c src/arch/references.h \
	src/arch/regs.c \
	src/arch/restart.h \
	src/arch/restart_arm.c src/arch/restart_arm.h \
	src/arch/x86.c
libmemwatch_a_SOURCES += src/arch/x86_vex.c src/arch/x86_vex.h

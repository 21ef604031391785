libmemwatch_a_SOURCES += \
	src/arch/arch.h \
	src/arch/arm.c \
	src/arch/regs.c \
	src/arch/x86.c

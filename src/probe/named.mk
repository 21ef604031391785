libmemwatch_a_SOURCES += \
	src/arch/patch.c src/arch/patch.h \
	src/arch/patch_arm.c \
	src/arch/patch_isa.h \
	src/arch/patch_x86.c

libmemwatch_a_SOURCES += \
	src/arch/patch.h

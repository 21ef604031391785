libmemwatch_a_SOURCES += \
	src/inspect/allocators/layout.h

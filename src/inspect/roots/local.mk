libmemwatch_a_SOURCES += \
	src/inspect/roots/roots.h

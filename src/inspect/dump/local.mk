libmemwatch_a_SOURCES += \
	src/inspect/dump/dump.h

libmemwatch_a_SOURCES += \
	src/core/blocks.h \
	src/core/core.h \
	src/core/event.h \
	src/core/metric.c src/core/metric.h \
	src/core/names.c src/core/names.h \
	src/core/snapshot.h \
	src/core/source.c src/core/source.h \
	src/core/stacks.c src/core/stacks.h

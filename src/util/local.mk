libmemwatch_a_SOURCES += \
	src/util/alloc.c src/util/alloc.h \
	src/util/clock.h \
	src/util/error.c src/util/error.h \
	src/util/map.c src/util/map.h \
	src/util/scoped.h \
	src/util/text.c src/util/text.h \
	src/util/thread.c src/util/thread.h \
	src/util/units.c src/util/units.h \
	src/util/vec.h

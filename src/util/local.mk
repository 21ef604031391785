libmemwatch_a_SOURCES += \
	src/util/alloc.c \
	src/util/alloc.h \
	src/util/bytes.h \
	src/util/clock.h \
	src/util/error.c \
	src/util/error.h \
	src/util/json.c \
	src/util/json.h \
	src/util/map.c \
	src/util/map.h \
	src/util/pattern.c \
	src/util/pattern.h \
	src/util/scoped.h \
	src/util/spool.c \
	src/util/spool.h \
	src/util/temp_file.c \
	src/util/temp_file.h \
	src/util/text.c \
	src/util/text.h \
	src/util/thread.c \
	src/util/thread.h \
	src/util/time_budget.h \
	src/util/units.c \
	src/util/units.h \
	src/util/vec.h \
	src/util/wildcard.c \
	src/util/wildcard.h

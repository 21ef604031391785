libmemwatch_a_SOURCES += \
	src/inspect/roots/doubt.c \
	src/inspect/roots/frames.c \
	src/inspect/roots/members.c \
	src/inspect/roots/members.h \
	src/inspect/roots/owners.c \
	src/inspect/roots/places.c \
	src/inspect/roots/ranges.c \
	src/inspect/roots/ranges.h \
	src/inspect/roots/roots.c \
	src/inspect/roots/roots.h \
	src/inspect/roots/stacks.c \
	src/inspect/roots/state.h \
	src/inspect/roots/thread_locals.c \
	src/inspect/roots/variables.c

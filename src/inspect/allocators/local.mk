libmemwatch_a_SOURCES += \
	src/inspect/allocators/glibc/arenas.c \
	src/inspect/allocators/glibc/caches.c \
	src/inspect/allocators/glibc/chunks.c \
	src/inspect/allocators/glibc/chunks.h \
	src/inspect/allocators/glibc/glibc.c \
	src/inspect/allocators/glibc/glibc.h \
	src/inspect/allocators/glibc/mapped.c \
	src/inspect/allocators/glibc/segments.c \
	src/inspect/allocators/glibc/state.h \
	src/inspect/allocators/jemalloc/caches.c \
	src/inspect/allocators/jemalloc/extents.c \
	src/inspect/allocators/jemalloc/jemalloc.c \
	src/inspect/allocators/jemalloc/jemalloc.h \
	src/inspect/allocators/jemalloc/state.h \
	src/inspect/allocators/kinds.c \
	src/inspect/allocators/kinds.h \
	src/inspect/allocators/layout.c \
	src/inspect/allocators/layout.h \
	src/inspect/allocators/slack_events.c \
	src/inspect/allocators/slack_events.h \
	src/inspect/allocators/walk.c \
	src/inspect/allocators/walk.h

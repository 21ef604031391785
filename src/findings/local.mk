libmemwatch_a_SOURCES += \
	src/findings/file_cache.c \
	src/findings/file_cache.h \
	src/findings/finding.c \
	src/findings/finding.h \
	src/findings/findings.c \
	src/findings/findings.h \
	src/findings/memory_files.c \
	src/findings/memory_files.h \
	src/findings/unwatched_children.c \
	src/findings/unwatched_children.h

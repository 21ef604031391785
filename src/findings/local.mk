libmemwatch_a_SOURCES += \
	src/findings/collected_heap.c \
	src/findings/collected_heap.h \
	src/findings/copy_on_write.c \
	src/findings/copy_on_write.h \
	src/findings/file_cache.c \
	src/findings/file_cache.h \
	src/findings/finding.c \
	src/findings/finding.h \
	src/findings/findings.c \
	src/findings/findings.h \
	src/findings/huge_pages.c \
	src/findings/huge_pages.h \
	src/findings/limit.c \
	src/findings/limit.h \
	src/findings/limit_words.c \
	src/findings/limit_words.h \
	src/findings/memory_files.c \
	src/findings/memory_files.h \
	src/findings/oom.c \
	src/findings/oom.h \
	src/findings/threads.c \
	src/findings/threads.h \
	src/findings/unwatched_children.c \
	src/findings/unwatched_children.h

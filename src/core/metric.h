/* What is measured, and when. Recordings store these numbers: only append. */
#ifndef MW_CORE_METRIC_H
#define MW_CORE_METRIC_H

#include <stdbool.h>

enum mw_metric {
	MW_MAPPED,
	MW_WRITABLE,
	MW_BRK,
	MW_RSS,
	MW_PSS,
	MW_TOUCHED,
	MW_HEAP,
	MW_CUSTOM,
	MW_METRIC_COUNT
};

/* For sets of metrics. */
#define MW_BIT(metric) (1U << (metric))

/* Whether it counts an allocator's blocks rather than pages. */
static inline bool mw_metric_has_blocks(enum mw_metric metric)
{
	return metric == MW_HEAP || metric == MW_CUSTOM;
}

enum mw_moment {
	MW_AT_PEAK,
	MW_AT_END,
	MW_AT_TOTAL,
	MW_MOMENT_COUNT
};

enum mw_source_kind {
	MW_SOURCE_RUN,
	MW_SOURCE_ATTACH,
	MW_SOURCE_STRACE,
	MW_SOURCE_CHATTYMALLOC,
	MW_SOURCE_MEMDUMP,
	MW_SOURCE_MERGED,
	MW_SOURCE_COUNT
};

/* The syscall or function behind an event. */
enum mw_op {
	MW_OP_NONE,
	MW_OP_BRK,
	MW_OP_MMAP,
	MW_OP_MUNMAP,
	MW_OP_MREMAP,
	MW_OP_MPROTECT,
	MW_OP_MADVISE,
	MW_OP_SHMAT,
	MW_OP_SHMDT,
	MW_OP_MALLOC,
	MW_OP_FREE,
	MW_OP_REALLOC,
	MW_OP_CALLOC,
	MW_OP_MEMALIGN,
	MW_OP_POSIX_MEMALIGN,
	MW_OP_VALLOC,
	MW_OP_PVALLOC,
	MW_OP_ALIGNED_ALLOC,
	MW_OP_REALLOCARRAY,
	MW_OP_NEW,
	MW_OP_DELETE,
	MW_OP_NAMED, /* A function that the user named; the event's `name` says which. */
	MW_OP_COUNT
};

/* The words that users see and write. */
extern const char *const mw_metric_names[MW_METRIC_COUNT];
extern const char *const mw_moment_names[MW_MOMENT_COUNT];
extern const char *const mw_source_names[MW_SOURCE_COUNT];
extern const char *const mw_op_names[MW_OP_COUNT];

#endif

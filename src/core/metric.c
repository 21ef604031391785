#include "core/metric.h"

#define NAME(id, name, ...) name,
#define DESCRIPTOR(id, name, ...) { .method = __VA_ARGS__ },

const char *const mw_metric_names[MW_METRIC_COUNT] = { MW_METRICS(NAME) };
const struct mw_metric_descriptor mw_metrics[MW_METRIC_COUNT] = { MW_METRICS(DESCRIPTOR) };

const char *const mw_moment_names[MW_MOMENT_COUNT] = {
	[MW_AT_PEAK] = "peak",
	[MW_AT_END] = "end",
	[MW_AT_TOTAL] = "total",
	[MW_AT_LOST] = "lost",
};

const char *const mw_source_names[MW_SOURCE_COUNT] = {
	[MW_SOURCE_RUN] = "run",         [MW_SOURCE_ATTACH] = "attach",
	[MW_SOURCE_STRACE] = "strace",   [MW_SOURCE_CHATTYMALLOC] = "chattymalloc",
	[MW_SOURCE_MEMDUMP] = "memdump", [MW_SOURCE_MERGED] = "merged",
	[MW_SOURCE_INSPECT] = "inspect",
};

const char *const mw_op_names[MW_OP_COUNT] = {
	[MW_OP_NONE] = "none",
	[MW_OP_BRK] = "brk",
	[MW_OP_MMAP] = "mmap",
	[MW_OP_MUNMAP] = "munmap",
	[MW_OP_MREMAP] = "mremap",
	[MW_OP_MPROTECT] = "mprotect",
	[MW_OP_MADVISE] = "madvise",
	[MW_OP_SHMAT] = "shmat",
	[MW_OP_SHMDT] = "shmdt",
	[MW_OP_MALLOC] = "malloc",
	[MW_OP_FREE] = "free",
	[MW_OP_REALLOC] = "realloc",
	[MW_OP_CALLOC] = "calloc",
	[MW_OP_MEMALIGN] = "memalign",
	[MW_OP_POSIX_MEMALIGN] = "posix_memalign",
	[MW_OP_VALLOC] = "valloc",
	[MW_OP_PVALLOC] = "pvalloc",
	[MW_OP_ALIGNED_ALLOC] = "aligned_alloc",
	[MW_OP_REALLOCARRAY] = "reallocarray",
	[MW_OP_NEW] = "new",
	[MW_OP_DELETE] = "delete",
	[MW_OP_NAMED] = "named",
};

/* What is measured, and when. Recordings store these numbers: only append. */
#ifndef MW_CORE_METRIC_H
#define MW_CORE_METRIC_H

#include <stdbool.h>

/* How a metric's figures reach the core. */
enum mw_method {
	MW_BY_RANGES,  /* Counted from what is mapped and unmapped. */
	MW_BY_SAMPLES, /* Read from the kernel, as MW_EV_SAMPLE. It has no total. */
	MW_BY_CHARGES, /* Counted by its source, as MW_EV_CHARGE. */
	MW_BY_BLOCKS,  /* Counted from an allocator's calls. */
};

/* Each row: the id, the name that users write, the method, and the rest of the descriptor. */
/* clang-format off */
#define MW_METRICS(ROW) \
	ROW(MAPPED, "mapped", MW_BY_RANGES, .title = "Mapped", .sites = MW_MAPPED, \
	    .verb = "mapped", .preference = 1) \
	ROW(WRITABLE, "writable", MW_BY_RANGES, .title = "Writable", .sites = MW_WRITABLE, \
	    .verb = "mapped", .is_minor = true) \
	ROW(BRK, "brk", MW_BY_RANGES, .title = "Brk", .sites = MW_BRK, \
	    .verb = "mapped", .is_minor = true) \
	ROW(RSS, "rss", MW_BY_SAMPLES, .title = "Resident", .sites = MW_RSS, \
	    .verb = "mapped", .preference = 2) \
	ROW(PSS, "pss", MW_BY_SAMPLES, .title = "PSS", .sites = MW_RSS) \
	ROW(TOUCHED, "touched", MW_BY_CHARGES, .title = "Touched", .sites = MW_TOUCHED, \
	    .verb = "touched", .preference = 3, .is_estimate = true, \
	    .needs = "a run with --touched, and permission to use perf events") \
	ROW(HEAP, "heap", MW_BY_BLOCKS, .title = "Heap", .sites = MW_HEAP, \
	    .verb = "allocated", .preference = 4, \
	    .needs = "a run with --heap; if that was given, a warning says why not") \
	ROW(CUSTOM, "custom", MW_BY_BLOCKS, .title = "Custom", .sites = MW_CUSTOM, \
	    .verb = "allocated", .preference = 5, \
	    .needs = "a run with --alloc that names an allocator of the program's") \
	ROW(FOOTPRINT, "footprint", MW_BY_SAMPLES, .title = "Footprint", .sites = MW_FOOTPRINT, \
	    .by_kind = true) \
	ROW(MEMFILES, "memfiles", MW_BY_SAMPLES, .title = "Memory files", .sites = MW_MEMFILES, \
	    .verb = "made") \
	ROW(COPIED, "copied", MW_BY_CHARGES, .title = "Copied", .sites = MW_COPIED, \
	    .verb = "wrote to", .is_estimate = true, \
	    .needs = "a run with --touched, and permission to use perf events") \
	ROW(CGROUP, "cgroup", MW_BY_SAMPLES, .title = "Cgroup", .sites = MW_CGROUP, \
	    .by_kind = true, .per_run = true, \
	    .needs = "a cgroup with the memory controller") \
	ROW(FILECACHE, "filecache", MW_BY_SAMPLES, .title = "File cache", .sites = MW_RSS, \
	    .is_minor = true) \
	ROW(PRIVATE, "private", MW_BY_SAMPLES, .title = "Private", .sites = MW_FOOTPRINT, \
	    .is_minor = true)

#define MW_METRIC_ID(id, ...) MW_##id,
enum mw_metric {
	MW_METRICS(MW_METRIC_ID)
	MW_METRIC_COUNT
};

/* Sets of metrics. These two are constants, since every heap event is tested against them. */
#define MW_BIT(metric) (1U << (metric))
#define MW_IF_SAMPLED(id, name, method, ...) | ((method) == MW_BY_SAMPLES ? MW_BIT(MW_##id) : 0)
#define MW_IF_BLOCKS(id, name, method, ...) | ((method) == MW_BY_BLOCKS ? MW_BIT(MW_##id) : 0)
#define MW_SAMPLED_METRICS (0 MW_METRICS(MW_IF_SAMPLED))
#define MW_BLOCK_METRICS (0 MW_METRICS(MW_IF_BLOCKS))
/* clang-format on */

struct mw_metric_descriptor {
	enum mw_method method;
	const char *title; /* At the start of a heading. */
	/* Whose sites explain it: its own, another metric's, or MW_METRIC_COUNT for none. */
	enum mw_metric sites;
	const char *verb;    /* What the code of one of its own sites did to the memory. */
	const char *needs;   /* What it takes to measure it; NULL if any live run does. */
	unsigned preference; /* The measured metric with the highest is the default. 0: never. */
	bool per_run;        /* It has a figure for the whole run, and none for each process. */
	bool is_minor;       /* A part of another metric, which brief views leave out. */
	bool by_kind;        /* Its sites are the kinds of core/memory_kinds.h, and not code. */
	bool is_estimate;
};

extern const struct mw_metric_descriptor mw_metrics[MW_METRIC_COUNT];

/* Whether it counts an allocator's blocks rather than pages. Any number may be asked. */
static inline bool mw_metric_has_blocks(enum mw_metric metric)
{
	return metric < MW_METRIC_COUNT && (MW_BLOCK_METRICS & MW_BIT(metric));
}

static inline bool mw_metric_has_sites(enum mw_metric metric)
{
	return mw_metrics[metric].sites == metric;
}

static inline bool mw_metric_has_stacks(enum mw_metric metric)
{
	return mw_metric_has_sites(metric) && !mw_metrics[metric].by_kind;
}

enum mw_moment {
	MW_AT_PEAK,
	MW_AT_END,
	MW_AT_TOTAL,
	MW_AT_LOST, /* The part of the heap at `end` that nothing points to. It takes a scan. */
	MW_MOMENT_COUNT
};

enum mw_source_kind {
	MW_SOURCE_RUN,
	MW_SOURCE_ATTACH,
	MW_SOURCE_STRACE,
	MW_SOURCE_CHATTYMALLOC,
	MW_SOURCE_MEMDUMP,
	MW_SOURCE_MERGED,
	MW_SOURCE_INSPECT,
	MW_SOURCE_COUNT
};

/* Whether its processes were running before memwatch came, and go on after it. */
static inline bool mw_source_joins(enum mw_source_kind source)
{
	return source == MW_SOURCE_ATTACH || source == MW_SOURCE_INSPECT;
}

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

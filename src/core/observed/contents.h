/*
 * What an inspection found in the heaps. Types and owners are sums over the processes. The paths
 * from owners to blocks are sites of `heap`, whose frames are labels: the types, then the owner.
 */
#ifndef MW_CORE_OBSERVED_CONTENTS_H
#define MW_CORE_OBSERVED_CONTENTS_H

#define MW_LABEL_LOST "[lost]"   /* In the place of an owner. */
#define MW_LABEL_OTHER "[other]" /* Rows and paths that are too small to be kept apart. */

/* An inspection's MW_EV_MODE. */
#define MW_MODE_ONE_LOOK "one look"
#define MW_MODE_TWO_LOOKS "two looks"
#define MW_MODE_CORE_FILE "core"

/*
 * The heap of pid, or with pid 0 of several that were alike. detail: the allocator, or 0. stack: a
 * label that says why what seems lost may be held, or 0.
 */
#define MW_OBSERVED_HEAP "heap-contents"

enum mw_contents_value {
	MW_CONTENTS_ARENAS,
	MW_CONTENTS_IN_USE,
	MW_CONTENTS_COUNT,
	MW_CONTENTS_FREE,
	MW_CONTENTS_FREE_RESIDENT,
	MW_CONTENTS_TRIMMABLE,
	MW_CONTENTS_CACHED,
	MW_CONTENTS_POOLED, /* The part of what is in use that Python's own allocator holds. */
	MW_CONTENTS_LOST,
	MW_CONTENTS_LOST_COUNT,
	MW_CONTENTS_GROWTH, /* These three are known only if there is an interval. */
	MW_CONTENTS_LOST_GROWTH,
	MW_CONTENTS_LOST_COUNT_GROWTH,
	MW_CONTENTS_SUM_COUNT,                           /* Those above add up over processes. */
	MW_CONTENTS_INTERVAL_NS = MW_CONTENTS_SUM_COUNT, /* Between two looks; 0 after one. */
	MW_CONTENTS_PAUSE_NS,
	MW_CONTENTS_METHOD, /* enum mw_contents_method */
	MW_CONTENTS_EXTENT, /* enum mw_contents_extent */
	MW_CONTENTS_VALUE_COUNT
};

/* Recordings store the numbers of these two: only append. */
enum mw_contents_method {
	MW_READ_COPY,
	MW_READ_STOPPED,
	MW_READ_RUNNING,
	MW_READ_CORE,
	MW_READ_METHOD_COUNT
};

enum mw_contents_extent {
	MW_NOT_WALKED, /* It has no figures. */
	MW_PARTLY_WALKED,
	MW_WALKED
};

/* One arena of pid; those with the most slack are kept. detail: its number. */
#define MW_OBSERVED_ARENA "heap-arena" /* It has the values from IN_USE to TRIMMABLE. */

/* detail: its name. stack: a label with a few bytes of one block, if they were asked for. */
#define MW_OBSERVED_TYPE "heap-type"

/*
 * detail: its name. stack: labels, innermost first, of the types on the way to a typical block, and
 * last the member or local that holds most, or else its name again.
 */
#define MW_OBSERVED_OWNER "heap-owner"

enum mw_held_value {
	MW_HELD_BYTES,
	MW_HELD_COUNT,
	MW_HELD_PINNED,
	MW_HELD_GROWTH, /* In the processes that both looks saw. */
	MW_HELD_COUNT_GROWTH,
	MW_HELD_LOST_GROWTH, /* From here on, of a type only. */
	MW_HELD_LOST,
	MW_HELD_LOST_COUNT,
	/* These three leave out the processes in which there is a doubt. */
	MW_HELD_LOST_ROOTS,
	MW_HELD_LOST_ROOT_COUNT,
	MW_HELD_BELOW_LOST_ROOTS, /* Bytes of any type that only those roots lead to. */
	MW_HELD_SUM_COUNT,
	/* Of an owner, where it holds the most; of a type, where the most is lost, or 0. */
	MW_HELD_PID = MW_HELD_SUM_COUNT,
	MW_HELD_KIND, /* enum mw_owner_kind */
	MW_HELD_VALUE_COUNT
};

/* The names of the figures and methods, as reports write them. */
extern const char *const mw_contents_value_names[MW_CONTENTS_SUM_COUNT];
extern const char *const mw_held_value_names[MW_HELD_SUM_COUNT];
extern const char *const mw_contents_method_names[MW_READ_METHOD_COUNT];

#endif

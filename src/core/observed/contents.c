#include "core/observed/contents.h"

const char *const mw_contents_value_names[MW_CONTENTS_SUM_COUNT] = {
	[MW_CONTENTS_ARENAS] = "arenas",
	[MW_CONTENTS_IN_USE] = "in_use",
	[MW_CONTENTS_COUNT] = "count",
	[MW_CONTENTS_FREE] = "free",
	[MW_CONTENTS_FREE_RESIDENT] = "free_resident",
	[MW_CONTENTS_TRIMMABLE] = "trimmable",
	[MW_CONTENTS_CACHED] = "cached",
	[MW_CONTENTS_POOLED] = "pooled",
	[MW_CONTENTS_LOST] = "lost",
	[MW_CONTENTS_LOST_COUNT] = "lost_count",
	[MW_CONTENTS_GROWTH] = "growth",
	[MW_CONTENTS_LOST_GROWTH] = "lost_growth",
	[MW_CONTENTS_LOST_COUNT_GROWTH] = "lost_count_growth",
};

const char *const mw_held_value_names[MW_HELD_SUM_COUNT] = {
	[MW_HELD_BYTES] = "bytes",
	[MW_HELD_COUNT] = "count",
	[MW_HELD_PINNED] = "pinned",
	[MW_HELD_GROWTH] = "growth",
	[MW_HELD_COUNT_GROWTH] = "count_growth",
	[MW_HELD_LOST_GROWTH] = "lost_growth",
	[MW_HELD_LOST] = "lost",
	[MW_HELD_LOST_COUNT] = "lost_count",
	[MW_HELD_LOST_ROOTS] = "lost_roots",
	[MW_HELD_LOST_ROOT_COUNT] = "lost_root_count",
	[MW_HELD_BELOW_LOST_ROOTS] = "below_lost_roots",
};

const char *const mw_contents_method_names[MW_READ_METHOD_COUNT] = {
	[MW_READ_COPY] = "copy",
	[MW_READ_STOPPED] = "stopped",
	[MW_READ_RUNNING] = "running",
	[MW_READ_CORE] = "core",
};

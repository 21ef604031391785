/* Counts of calls, and histograms of their sizes and values. All zeros is an empty one. */
#ifndef MW_CORE_CALLS_H
#define MW_CORE_CALLS_H

#include "core/event.h"
#include "core/tally.h"
#include "util/vec.h"

struct mw_metric_calls {
	int64_t op_blocks[MW_OP_COUNT];
	struct mw_tally sizes, realloc_old, realloc_new;
};

struct mw_calls {
	struct mw_metric_calls metrics[MW_METRIC_COUNT];
	MW_VEC(struct mw_probed) probes;
	struct mw_map probe_numbers; /* By name: the index plus 1. */
};

/* blocks is what the event stands for, in units of MW_ONE_BLOCK. */
void mw_calls_count_block(struct mw_calls *calls, const struct mw_event *event, int64_t blocks);
void mw_calls_count_range(struct mw_calls *calls, const struct mw_event *event);
void mw_calls_count_probe(struct mw_calls *calls, const struct mw_event *event);

void mw_calls_snapshot(const struct mw_calls *calls, struct mw_snapshot *snapshot);
void mw_calls_clear(struct mw_calls *calls);

#endif

/* Counts of calls, and histograms of their sizes and values. All zeros is an empty one. */
#ifndef MW_CORE_CALL_STATS_H
#define MW_CORE_CALL_STATS_H

#include "core/event.h"
#include "core/value_counts.h"
#include "util/vec.h"

struct mw_metric_calls {
	int64_t op_blocks[MW_OP_COUNT];
	struct mw_value_counts sizes, realloc_old, realloc_new;
};

struct mw_call_counts {
	struct mw_metric_calls metrics[MW_METRIC_COUNT];
	MW_VEC(struct mw_probed) probes;
	struct mw_map probe_numbers; /* By name: the index plus 1. */
};

/* blocks is what the event stands for, in units of MW_ONE_BLOCK. */
void mw_call_counts_add_block(struct mw_call_counts *calls, const struct mw_event *event,
			      int64_t blocks);
void mw_call_counts_add_range(struct mw_call_counts *calls, const struct mw_event *event);
void mw_call_counts_add_probe(struct mw_call_counts *calls, const struct mw_event *event);

void mw_call_counts_snapshot(const struct mw_call_counts *calls, struct mw_snapshot *snapshot);
void mw_call_counts_clear(struct mw_call_counts *calls);

#endif

/* Counts of calls, and histograms of their sizes and values. All zeros is an empty one. */
#ifndef MW_CORE_CENSUS_H
#define MW_CORE_CENSUS_H

#include "core/event.h"
#include "core/tally.h"
#include "util/vec.h"

struct mw_metric_calls {
	int64_t op_blocks[MW_OP_COUNT];
	struct mw_tally sizes, realloc_old, realloc_new;
};

struct mw_census {
	struct mw_metric_calls metrics[MW_METRIC_COUNT];
	MW_VEC(struct mw_probed) probes;
	struct mw_map probe_numbers; /* By name: the index plus 1. */
};

/* blocks is what the event stands for, in units of MW_ONE_BLOCK. */
void mw_census_count_block(struct mw_census *calls, const struct mw_event *event, int64_t blocks);
void mw_census_count_range(struct mw_census *calls, const struct mw_event *event);
void mw_census_count_probe(struct mw_census *calls, const struct mw_event *event);

void mw_census_snapshot(const struct mw_census *calls, struct mw_snapshot *snapshot);
void mw_census_clear(struct mw_census *calls);

#endif

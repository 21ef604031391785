/* The sites of each process: finding one, and charging it. */
#ifndef MW_CORE_SITE_COUNTERS_H
#define MW_CORE_SITE_COUNTERS_H

#include "core/peaks.h"

/* By the top bits of a product with the golden ratio, which keeps consecutive ids apart. */
static inline size_t mw_sites_home(const struct mw_site_table *sites, struct mw_site_key key)
{
	uint64_t mixed = key.stack + ((uint64_t)key.detail << 20) + ((uint64_t)key.tid << 12) +
			 (key.size_bytes << 16);

	return (size_t)((mixed * MW_GOLDEN_RATIO >> 32) * sites->capacity >> 32);
}

/* With &&, gcc joins two fields by way of memory, and that load stalls. */
static inline bool mw_site_has_key(const struct mw_site_counters *counters, struct mw_site_key key)
{
	return !((counters->key.stack ^ key.stack) | (counters->key.detail ^ key.detail) |
		 (uint32_t)(counters->key.tid ^ key.tid) |
		 (counters->key.size_bytes ^ key.size_bytes));
}

struct mw_site_counters *mw_sites_open(struct mw_core *core, struct mw_core_process *process,
				       enum mw_metric metric, const struct mw_site_key *key);

/* The counters with exactly this key; new ones if there are none. */
static inline struct mw_site_counters *mw_sites_get(struct mw_core *core,
						    struct mw_core_process *process,
						    enum mw_metric metric, struct mw_site_key key)
{
	const struct mw_site_table *sites = &process->gauges[metric].sites;

	for (size_t at = mw_sites_home(sites, key); sites->count; at++) {
		struct mw_site_counters *counters = sites->slots[at & (sites->capacity - 1)];

		if (!counters)
			break;
		if (mw_site_has_key(counters, key))
			return counters;
	}

	struct mw_site_key wanted = key;

	return mw_sites_open(core, process, metric, &wanted);
}

/* As much of these as the options tell apart. */
static inline struct mw_site_key mw_sites_key(struct mw_core *core, mw_stack_id stack,
					      mw_string_id detail, int32_t tid, uint64_t size_bytes)
{
	return (struct mw_site_key){
		.stack = stack ? stack : core->no_stack,
		.detail = detail,
		.tid = core->options.by_thread ? tid : 0,
		.size_bytes = core->options.by_size
				      ? mw_value_counts_add(&core->sizes, size_bytes, 0)
				      : 0,
	};
}

static inline struct mw_holding mw_holding_negated(struct mw_holding holding)
{
	return (struct mw_holding){ mw_minus(0, holding.bytes), mw_minus(0, holding.blocks) };
}

static inline void mw_holding_add(struct mw_holding *sum, struct mw_holding more)
{
	mw_add(&sum->bytes, more.bytes);
	mw_add(&sum->blocks, more.blocks);
}

/* NULL, an empty slot, holds nothing. */
static inline bool mw_site_holds_something(const struct mw_site_counters *counters)
{
	return counters && (counters->now.bytes || counters->now.blocks);
}

static inline struct mw_holding mw_site_at_peak(const struct mw_core *core,
						const struct mw_site_counters *counters)
{
	return counters->epoch == core->peaks[counters->metric].epoch ? counters->at_peak
								      : counters->now;
}

/* Changes what the site holds, but not its process's figure. */
static inline void mw_site_shift(struct mw_core *core, struct mw_site_counters *counters,
				 struct mw_holding change)
{
	if (counters->epoch != core->peaks[counters->metric].epoch) {
		counters->epoch = core->peaks[counters->metric].epoch;
		counters->at_peak = counters->now;
	}
	mw_holding_add(&counters->now, change);
	if (counters->track)
		mw_curve_move(&core->history.totals[counters->metric], counters->track,
			      change.bytes);
}

/* Adds one allocation to the site's total. It holds no more for that. */
static inline void mw_site_count(struct mw_site_counters *counters, struct mw_holding amount,
				 uint64_t size_bytes)
{
	mw_holding_add(&counters->total, amount);
	counters->min_size_bytes = MW_MIN(counters->min_size_bytes, size_bytes);
	counters->max_size_bytes = MW_MAX(counters->max_size_bytes, size_bytes);
}

/* Changes what the site and its process hold. Peaks are updated at the end of the step. */
void mw_site_hold(struct mw_core *core, struct mw_site_counters *counters,
		  struct mw_holding change);

/* The sites of `to` take on what those of `from` hold of a metric, as no new allocation. */
void mw_sites_inherit(struct mw_core *core, struct mw_core_process *to,
		      const struct mw_core_process *from, enum mw_metric metric);

/* The process holds none of the metric any more. With `leaked`, it goes to the figure `end`. */
void mw_sites_release(struct mw_core *core, struct mw_core_process *process, enum mw_metric metric,
		      bool leaked);

void mw_site_counters_free(struct mw_site_counters *counters);

/* Forgets the sites that are marked as folded. */
void mw_sites_prune(struct mw_site_table *sites);

/* Whether the filter lets this stack count. */
bool mw_sites_keeps(struct mw_core *core, mw_stack_id stack, mw_string_id detail);

#endif

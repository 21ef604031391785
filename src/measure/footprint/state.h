/*
 * What the files of this folder share. There are two ways to read a process. A *count* takes the
 * kernel's counters, in microseconds. A *walk* of the page tables also tells what is shared, and of
 * which kind, but takes milliseconds per GiB. A *round* walks every process.
 *
 *   footprint.c  when to read            readings.c  counts, walks and rounds
 *   figures.c    what is sent            walk.c, uses.c  one walk, and what each area is for
 *   family.c     shared pages, once      split.c  the kinds
 */
#ifndef MW_MEASURE_FOOTPRINT_STATE_H
#define MW_MEASURE_FOOTPRINT_STATE_H

#include "measure/footprint/cross_check.h"
#include "measure/footprint/split.h"
#include "measure/footprint/walk.h"
#include "target/counters.h"
#include "trace/measurer.h"
#include "util/time_budget.h"

#define MW_LARGE_TREE_COUNT 16

struct mw_footprint_space {
	struct mw_member member; /* First, so that each leads to the other. Its family is NULL once
				    it has ended. */
	struct mw_target *target;
	uint64_t start_ticks; /* If its fork was not seen. */
	bool is_counted, is_gone, is_walked, in_round, refused;

	/* At the last count. */
	struct mw_counters counters;
	struct mw_counters full_counters; /* The last that were all read. */
	struct mw_statm statm;
	uint64_t brk_bytes;
	clockid_t cpu_clock;
	uint64_t cpu_ns;

	/* At the last walk. */
	mw_areas areas;
	struct mw_page_walk sums; /* Without the areas. */
	bool has_rested;          /* No count since then has shown a change. */
	struct mw_split split;
	struct mw_libraries libraries;
	uint64_t huge_bytes, swap_elsewhere_bytes, shared_swap_bytes;
	uint64_t released_bytes; /* Since then, at most. */

	/* At the last round. pss.anonymous_bytes then follows the counts. */
	struct mw_proportional pss;
	struct mw_counters round_counters;
	uint64_t hugetlb_bytes;
	uint64_t round_walk_ns; /* The tracer's time, when a round last walked it. */

	uint64_t most_file_bytes, most_huge_bytes; /* That evidence.c has seen. */
	uint64_t sent_kind_bytes[MW_INDEX_COUNT], sent_bytes[MW_METRIC_COUNT];
	unsigned sent_metrics;
};

/* Of the tree. */
struct mw_footprint_level {
	uint64_t bytes, pss_bytes;
};

struct mw_footprint {
	struct mw_measurer measurer;
	const struct mw_measurer *rss;
	struct mw_measurer *memfiles;
	uint64_t page_bytes;
	MW_VEC(struct mw_family *)
	found_families; /* Those that a process of unknown descent may join. */
	struct mw_cross_check cross_check;
	bool may_skip_status;
	bool has_hugetlb_pool; /* As the machine had, not long before next_pool_ns. */
	uint64_t next_pool_ns;
	bool changed;         /* Something may have, since the figures were sent. */
	uint64_t churn_bytes; /* What the last count saw faulted in and gone again. */
	struct mw_footprint_level
		unsettled; /* Shares that have passed to others since the last round. */

	struct mw_footprint_level sent, peak;
	uint64_t sent_unheld_bytes;
	mw_stack_id kind_stacks[MW_INDEX_COUNT];
	mw_string_id kind_details[MW_INDEX_COUNT];
	MW_VEC(uint64_t) values; /* Scratch space for an event. */

	struct mw_footprint_level walked; /* After the last walks. */
	uint64_t split_peak_bytes;        /* The highest of those. */
	uint64_t shown_peak_bytes;        /* The highest that was sent, less what was held back. */
	uint64_t released_bytes;          /* Since the last look before a release. */
	struct {
		uint64_t bytes, tree_bytes, time_ns;
	} growth;            /* Of RSS since the last count, as it was last summed. */
	uint64_t tick_bytes; /* The footprint at the last routine count. */
	uint64_t count_ns, next_count_ns, next_walk_ns, next_split_ns, next_round_ns;
	uint64_t soonest_count_ns; /* That can be afforded. */
	uint64_t fall_count_ns;    /* When the last large release should be counted. */
	uint64_t overdue_ns;       /* Since when walks have been needed and not afforded; or 0. */
	struct mw_time_budget routine_time, useful_time, wasted_time; /* At ticks. */
	/* Before releases. */
	struct mw_time_budget urgent_time, large_tree_time, release_time, precaution_time;
	struct mw_time_budget refining_time; /* For a peak that is known as well as is promised. */
	struct mw_time_budget huge_time, urgent_huge_time;
	unsigned estimated, warned; /* Metrics. */
};

static inline struct mw_footprint_space *mw_footprint_space_of(const struct mw_footprint *footprint,
							       const struct mw_target *target)
{
	return mw_measurer_state(&footprint->measurer, target);
}

static inline struct mw_footprint_space *mw_footprint_space_of_member(struct mw_member *member)
{
	return (struct mw_footprint_space *)member;
}

/* Those that have been counted, and have not ended. */
#define MW_FOOTPRINT_FOREACH(space, footprint)                                                     \
	MW_TARGET_FOREACH (each_target, (footprint)->measurer.tracer)                              \
		for (struct mw_footprint_space * (space) =                                         \
			     mw_footprint_space_of(footprint, each_target);                        \
		     (space) && (space)->is_counted && (space)->member.family; (space) = NULL)

#endif

/* Brings the figures of processes up to date, and says how far off they may be. It sends none. */
#ifndef MW_MEASURE_FOOTPRINT_READINGS_H
#define MW_MEASURE_FOOTPRINT_READINGS_H

#include "measure/footprint/state.h"

void mw_footprint_fork(struct mw_footprint *footprint, struct mw_target *parent,
		       struct mw_target *child);
/* For a child that is held at its fork. */
void mw_footprint_count_copy(struct mw_footprint *footprint, struct mw_target *child);
void mw_footprint_forget(struct mw_footprint *footprint, struct mw_footprint_space *space);

/* False if no root is left: the figures that were last sent then stand as the run's `end`. */
bool mw_footprint_count(struct mw_footprint *footprint);

/* One process's rise must not be added to what another held a moment ago. */
bool mw_footprint_count_falls(struct mw_footprint *footprint);

/* How much may be missing or misplaced. */
struct mw_footprint_error {
	uint64_t shared_bytes; /* From both footprint and PSS. Walks of some processes settle it. */
	uint64_t hugetlb_bytes; /* From footprint. It takes a round, as does the next. */
	uint64_t pss_bytes;
	uint64_t kind_bytes;     /* Counted, but perhaps under the wrong kind. */
	uint64_t expected_bytes; /* Of those: see mw_split_expected_bytes. */
	size_t most_area_count;  /* Of any one process. */
};

/* at_peak: also suspect the kinds of what has been released and replaced. */
struct mw_footprint_error mw_footprint_error(const struct mw_footprint *footprint, bool at_peak,
					     uint64_t tolerance_bytes);

/* Walks those that add most to the error. False if that took too long, and some are left. */
bool mw_footprint_walk_some(struct mw_footprint *footprint, bool at_peak, uint64_t tolerance_bytes);

/* Where kinds are off by less than tolerance_bytes, it may leave them. */
void mw_footprint_round(struct mw_footprint *footprint, uint64_t tolerance_bytes);

/* What a space counts of its swap, and of its resident anonymous pages. */
uint64_t mw_footprint_swap_bytes(const struct mw_footprint_space *space);
uint64_t mw_footprint_anonymous_bytes(const struct mw_footprint_space *space);

void mw_footprint_mark_unreadable(struct mw_measurer *measurer, struct mw_target *target);

#endif

/* Counts how often each value occurs, in bounded memory. All zeros is an empty one. */
#ifndef MW_CORE_TALLY_H
#define MW_CORE_TALLY_H

#include "core/snapshot.h"
#include "util/map.h"

/* Once this many values are known, a new large one is rounded up by at most 1/32. */
#define MW_TALLY_EXACT_VALUES 65536

struct mw_tally {
	struct mw_map counts;
	bool rounded;
};

/* Returns the value that it was counted under, which is the same every time. */
uint64_t mw_tally_add(struct mw_tally *tally, uint64_t value, uint64_t count);

/* The counts are divided by unit. The caller frees the bins. */
struct mw_histogram mw_tally_histogram(const struct mw_tally *tally, uint64_t unit);
void mw_tally_clear(struct mw_tally *tally);

#endif

/* Counts how often each value occurs, in bounded memory. All zeros is an empty one. */
#ifndef MW_CORE_VALUE_COUNTS_H
#define MW_CORE_VALUE_COUNTS_H

#include "core/snapshot.h"
#include "util/map.h"

/* Once this many values are known, a new large one is rounded up by at most 1/32. */
#define MW_COUNTED_EXACT_VALUES 65536

struct mw_value_counts {
	struct mw_map counts;
	bool rounded;
};

/* Returns the value that it was counted under, which is the same every time. */
uint64_t mw_value_counts_add(struct mw_value_counts *counts, uint64_t value, uint64_t count);

/* The counts are divided by unit. The caller frees the bins. */
struct mw_histogram mw_value_counts_histogram(const struct mw_value_counts *counts, uint64_t unit);
void mw_value_counts_clear(struct mw_value_counts *counts);

#endif

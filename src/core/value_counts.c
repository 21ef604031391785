#include "core/value_counts.h"

#include "util/alloc.h"

#define ALWAYS_EXACT 4096
#define KEPT_BITS 6

static uint64_t round_up(uint64_t value)
{
	uint64_t dropped = UINT64_MAX >> __builtin_clzll(value) >> KEPT_BITS;

	return value > UINT64_MAX - dropped ? UINT64_MAX : (value + dropped) & ~dropped;
}

uint64_t mw_value_counts_add(struct mw_value_counts *counts, uint64_t value, uint64_t count)
{
	struct mw_map_slot *slot = mw_map_find(&counts->counts, value);

	if (!slot) {
		if (counts->counts.count >= MW_COUNTED_EXACT_VALUES && value > ALWAYS_EXACT) {
			value = round_up(value);
			counts->rounded = true;
		}
		slot = mw_map_put(&counts->counts, value);
	}
	slot->number += count;
	return value;
}

static int by_value(const void *left, const void *right)
{
	const struct mw_bin *one = left;
	const struct mw_bin *other = right;

	return (one->value > other->value) - (one->value < other->value);
}

struct mw_histogram mw_value_counts_histogram(const struct mw_value_counts *counts, uint64_t unit)
{
	struct mw_histogram histogram = { .rounded = counts->rounded };

	histogram.bins = mw_alloc(counts->counts.count, sizeof(*histogram.bins));
	MW_MAP_FOREACH (slot, &counts->counts)
		histogram.bins[histogram.bin_count++] =
			(struct mw_bin){ slot->key, (slot->number + unit / 2) / unit };
	qsort(histogram.bins, histogram.bin_count, sizeof(*histogram.bins), by_value);
	return histogram;
}

void mw_value_counts_clear(struct mw_value_counts *counts)
{
	mw_map_clear(&counts->counts);
}

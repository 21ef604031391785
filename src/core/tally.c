#include "core/tally.h"

#include "util/alloc.h"

#define ALWAYS_EXACT 4096
#define KEPT_BITS 6

static uint64_t round_up(uint64_t value)
{
	uint64_t dropped = UINT64_MAX >> __builtin_clzll(value) >> KEPT_BITS;

	return value > UINT64_MAX - dropped ? UINT64_MAX : (value + dropped) & ~dropped;
}

uint64_t mw_tally_add(struct mw_tally *tally, uint64_t value, uint64_t count)
{
	struct mw_map_slot *slot = mw_map_find(&tally->counts, value);

	if (!slot) {
		if (tally->counts.count >= MW_TALLY_EXACT_VALUES && value > ALWAYS_EXACT) {
			value = round_up(value);
			tally->rounded = true;
		}
		slot = mw_map_put(&tally->counts, value);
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

struct mw_histogram mw_tally_histogram(const struct mw_tally *tally, uint64_t unit)
{
	struct mw_histogram histogram = { .rounded = tally->rounded };

	histogram.bins = mw_alloc(tally->counts.count, sizeof(*histogram.bins));
	MW_MAP_FOREACH (slot, &tally->counts)
		histogram.bins[histogram.bin_count++] =
			(struct mw_bin){ slot->key, (slot->number + unit / 2) / unit };
	qsort(histogram.bins, histogram.bin_count, sizeof(*histogram.bins), by_value);
	return histogram;
}

void mw_tally_clear(struct mw_tally *tally)
{
	mw_map_clear(&tally->counts);
}

#include "inspect/roots/ranges.h"

static int by_start(const void *left, const void *right)
{
	const struct mw_range *one = left;
	const struct mw_range *other = right;

	return (one->start > other->start) - (one->start < other->start);
}

void mw_ranges_normalise(mw_ranges *ranges)
{
	size_t count = 0;

	if (ranges->count)
		qsort(ranges->items, ranges->count, sizeof(*ranges->items), by_start);
	for (size_t i = 0; i < ranges->count; i++) {
		const struct mw_range range = ranges->items[i];

		if (count && range.start <= ranges->items[count - 1].end)
			ranges->items[count - 1].end =
				MW_MAX(ranges->items[count - 1].end, range.end);
		else if (range.start < range.end)
			ranges->items[count++] = range;
	}
	ranges->count = count;
}

void mw_ranges_subtract(mw_ranges *ranges, const mw_ranges *holes)
{
	mw_ranges left = { 0 };
	size_t first = 0;

	for (size_t i = 0; i < ranges->count; i++) {
		struct mw_range rest = ranges->items[i];

		while (first < holes->count && holes->items[first].end <= rest.start)
			first++;
		for (size_t h = first; h < holes->count && holes->items[h].start < rest.end; h++) {
			if (holes->items[h].start > rest.start)
				MW_VEC_PUSH(&left,
					    (struct mw_range){ rest.start, holes->items[h].start });
			rest.start = MW_MAX(rest.start, holes->items[h].end);
		}
		if (rest.start < rest.end)
			MW_VEC_PUSH(&left, rest);
	}
	MW_VEC_FREE(ranges);
	*ranges = left;
}

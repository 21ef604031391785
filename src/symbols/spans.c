#include "symbols/spans.h"

static int by_start(const void *left, const void *right)
{
	const struct mw_span *a = left;
	const struct mw_span *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void mw_spans_sort(mw_spans *spans)
{
	uint64_t reach = 0;

	if (spans->count)
		qsort(spans->items, spans->count, sizeof(*spans->items), by_start);
	for (size_t i = 0; i < spans->count; i++) {
		reach = MW_MAX(reach, spans->items[i].end);
		spans->items[i].reach = reach;
	}
}

const struct mw_span *mw_spans_find(const mw_spans *spans, uint64_t addr)
{
	const struct mw_span *best = NULL;
	size_t low = MW_FIRST_ABOVE(spans->items, spans->count, start, addr);

	while (low-- > 0 && spans->items[low].reach > addr) {
		const struct mw_span *span = &spans->items[low];

		if (span->end > addr && (!best || span->rank > best->rank))
			best = span;
	}
	return best;
}

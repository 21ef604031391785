/* An index of address ranges that may overlap. All zeros is an empty one. */
#ifndef MW_SYMBOLS_SPANS_H
#define MW_SYMBOLS_SPANS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/vec.h"

struct mw_span {
	uint64_t start, end;
	union {
		const char *name;
		uint64_t number;
	};
	int64_t rank;
	uint64_t reach; /* The furthest end up to here; mw_spans_sort sets it. */
};

typedef MW_VEC(struct mw_span) mw_spans;

/* After adding and before finding. */
void mw_spans_sort(mw_spans *spans);

/* Of the spans that hold addr, the one of highest rank, and then of latest start; or NULL. */
const struct mw_span *mw_spans_find(const mw_spans *spans, uint64_t addr);

#endif

/* Addresses of a target. */
#ifndef MW_INSPECT_RANGE_H
#define MW_INSPECT_RANGE_H

#include "util/vec.h"

struct mw_range {
	uint64_t start, end;
};

typedef MW_VEC(struct mw_range) mw_ranges;

#endif

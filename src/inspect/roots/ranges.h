/* Sets of addresses. */
#ifndef MW_INSPECT_ROOTS_RANGES_H
#define MW_INSPECT_ROOTS_RANGES_H

#include "inspect/range.h"

/* Sorts them, joins those that touch, and drops the empty ones. */
void mw_ranges_normalise(mw_ranges *ranges);

/* Both are rising. */
void mw_ranges_subtract(mw_ranges *ranges, const mw_ranges *holes);

#endif

/* The memory of an allocator whose heap is not walked, from the stacks that mapped it. */
#ifndef MW_HEAP_LEAKS_MAPPINGS_H
#define MW_HEAP_LEAKS_MAPPINGS_H

#include "heap/leaks_scan.h"

/*
 * Appends the mappings that hold the blocks (rising), and those that the same code made. Where
 * every block in use was logged, all else in them is free or the allocator's. False, with nothing
 * appended, if the program may allocate in ways that are not logged.
 */
bool mw_leak_mappings_find(const struct mw_leak_scan *scan, const mw_ranges *blocks,
			   mw_ranges *mappings);

#endif

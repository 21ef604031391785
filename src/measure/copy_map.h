/*
 * Which stack's write unshared each page of an address space. Pure: no syscalls.
 *
 * A page also stops being shared when the other process writes to it, or ends. So of the pages
 * that a scan finds newly exclusive, only as many count as there were faults on them.
 */
#ifndef MW_MEASURE_COPY_MAP_H
#define MW_MEASURE_COPY_MAP_H

#include "measure/first_touch.h"

struct mw_shared_fault {
	uint64_t page; /* Its address. */
	mw_stack_id stack;
	double weight; /* How many faults it stands for. */
	bool scaled;   /* It is left from the last scan, which found its page still shared. */
};

struct mw_copy_map {
	struct mw_touch_map copies; /* Its page_bytes must be set. */
	mw_page_runs shared;        /* At the last scan. */
	MW_VEC(struct mw_shared_fault) faults;
	uint64_t sampled_weight; /* Of all samples since the last scan, on any page. */
	/* The kernel's count is read after a scan, so it has faults whose pages the next one finds.
	 */
	uint64_t early_count;
};

void mw_copy_map_release(struct mw_copy_map *map);

/* stack is 0 for a fault on a page that was not shared. */
void mw_copy_map_fault(struct mw_copy_map *map, uint64_t addr, mw_stack_id stack, uint64_t weight);

/* A scan of the anonymous pages. It may cover more than `shared`, but not less. */
struct mw_sharing_scan {
	mw_page_runs shared, exclusive;
	uint64_t fault_count; /* The kernel's, since the last scan. */
	bool is_baseline;     /* No write is to be counted. */
};

/* Once nothing is shared any more, the copies are no longer extra, and are lost. */
void mw_copy_map_settle(struct mw_copy_map *map, const struct mw_sharing_scan *scan);

/* The pages are gone; or, if new_start differs from start, have moved there. */
void mw_copy_map_move(struct mw_copy_map *map, uint64_t start, uint64_t end, uint64_t new_start);

#endif

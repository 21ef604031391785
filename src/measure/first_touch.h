/* Which stack first touched each resident page of an address space. Pure: no syscalls. */
#ifndef MW_MEASURE_FIRST_TOUCH_H
#define MW_MEASURE_FIRST_TOUCH_H

#include "measure/page_runs.h"
#include "util/map.h"

struct mw_page_fault {
	uint64_t page; /* Its address. */
	mw_stack_id stack;
	uint32_t weight; /* How many faults it stands for; 0 if another sample counts them. */
	uint32_t order;
	uint8_t misses; /* Scans that did not find its page. */
};

struct mw_touch_map {
	uint64_t page_bytes;
	mw_stack_id kernel_fill, no_stack;
	bool misses_moves; /* An mremap may go untold. */

	mw_page_runs runs; /* Those of owner 0 were there before the watch: nobody's growth. */
	MW_VEC(struct mw_page_fault) faults;
	uint64_t unsampled_faults; /* About how many there were since the last scan. */
	mw_page_runs vanished;     /* Since the last scan. */

	/* For the caller to send on and clear: bytes by stack. */
	struct mw_map gained, lost;
};

void mw_touch_map_release(struct mw_touch_map *touches);

void mw_touch_map_fault(struct mw_touch_map *touches, uint64_t addr, mw_stack_id stack,
			uint32_t weight);

/* Takes a scan of the whole space. Every fault from before its end must have been told. */
void mw_touch_map_settle(struct mw_touch_map *touches, const mw_page_runs *resident);

/* Pages that came and went between two scans are both gained and lost. */
void mw_touch_map_drop(struct mw_touch_map *touches, uint64_t start, uint64_t end);
void mw_touch_map_move(struct mw_touch_map *touches, uint64_t start, uint64_t end,
		       uint64_t new_start);

/* In the place of faults and scans: these pages get their owners, and only those stay. */
void mw_touch_map_assign(struct mw_touch_map *touches, const mw_page_runs *runs);
void mw_touch_map_keep(struct mw_touch_map *touches, const mw_page_runs *resident);

#endif

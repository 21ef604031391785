/*
 * The live blocks of one allocator in one process, by address. All zeros is an empty table.
 *
 * Programs allocate and free in runs, so the blocks of one window of 4 KiB are kept together, and
 * a run touches little memory. A block that is alone in its window stands in the directory itself.
 */
#ifndef MW_CORE_LIVE_H
#define MW_CORE_LIVE_H

#include "core/directory.h"
#include "core/extras.h"

struct mw_live {
	struct mw_live_window *recent; /* Or NULL. */
	uint64_t recent_addr;
	/*
	 * The window that last lost its only block is likely to get another for a moment. It has no
	 * slot in the directory; this is any address in it, or 0, and that of its block if it has
	 * one.
	 */
	struct mw_directory_slot spot;
	bool is_spot_taken;
	struct mw_directory directory;
	struct mw_extras extras;
};

/* False, with nothing added, if a block is live at that address. */
bool mw_live_add(struct mw_live *live, const struct mw_block *block);

/* False if no block is live at addr. */
bool mw_live_take(struct mw_live *live, uint64_t addr, struct mw_block *block);

/* The address of some block of the arena, or 0. */
uint64_t mw_live_any_in(const struct mw_live *live, uint64_t arena);
void mw_live_clear(struct mw_live *live);

#endif

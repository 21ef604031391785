/*
 * The live blocks of one allocator in one process, by address. All zeros is an empty table.
 *
 * Programs allocate and free in runs, so the blocks of one window of 4 KiB are kept together, and
 * a run touches little memory. A block that is alone in its window stands in the directory itself.
 * Until there are many blocks, a plain table is quicker, since it has fewer cases to tell apart.
 */
#ifndef MW_CORE_BLOCK_TABLE_H
#define MW_CORE_BLOCK_TABLE_H

#include "core/block_directory.h"
#include "core/block_overflow.h"
#include "core/small_block_table.h"

struct mw_block_table {
	bool is_large; /* It has outgrown `small`, for good. */
	struct mw_small_table small;
	struct mw_block_window *recent; /* Or NULL. */
	uint64_t recent_addr;
	/*
	 * The window that last lost its only block is likely to get another for a moment. It has no
	 * slot in the directory; this is any address in it, or 0, and that of its block if it has
	 * one.
	 */
	struct mw_directory_slot cached;
	bool is_cached_used;
	struct mw_directory directory;
	struct mw_overflow overflow;
};

/* False, with nothing added, if a block is live at that address. */
bool mw_block_table_add(struct mw_block_table *table, const struct mw_block *block);

/* False if no block is live at addr. */
bool mw_block_table_take(struct mw_block_table *table, uint64_t addr, struct mw_block *block);

/* In no order. The visitor must not change the table. */
void mw_block_table_visit(const struct mw_block_table *table, mw_block_visitor *visit,
			  void *context);

/* The address of some block of the arena, or 0. */
uint64_t mw_block_table_any_in(const struct mw_block_table *table, uint64_t arena);
void mw_block_table_clear(struct mw_block_table *table);

#endif

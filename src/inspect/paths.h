/* Sums the blocks by owner and by the row of types through which they are reached. */
#ifndef MW_INSPECT_PATHS_H
#define MW_INSPECT_PATHS_H

#include "inspect/contents.h"
#include "inspect/types/table.h"

struct mw_paths {
	const struct mw_type_table *table;
	MW_VEC(struct mw_path) rows;
	struct mw_map children; /* Indexes of rows, by parent, owner and type. */
};

struct mw_path {
	uint32_t owner, parent; /* The parent is an earlier row, or MW_NO_PATH. */
	mw_type_id type;
	uint16_t depth;
	struct mw_amount own;
};

#define MW_NO_PATH UINT32_MAX

/*
 * The row for a block whose parent block is in the row `parent`, or MW_NO_PATH. It is the same row,
 * or one above, where a structure repeats itself, as a list or a tree does.
 */
uint32_t mw_paths_step(struct mw_paths *paths, uint32_t parent, uint32_t owner, mw_type_id type);

/*
 * Gives the contents the larger paths, and each of its owners a typical one. owner_rows and
 * type_rows lead from the numbers used here to the contents' indexes.
 */
void mw_paths_finish(struct mw_paths *paths, const size_t *owner_rows, size_t owner_count,
		     const size_t *type_rows, struct mw_contents *contents);
void mw_paths_release(struct mw_paths *paths);

#endif

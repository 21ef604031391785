/* Turns what is known of each block into the rows of the contents. */
#ifndef MW_INSPECT_ROWS_H
#define MW_INSPECT_ROWS_H

#include "inspect/contents.h"
#include "inspect/reach.h"
#include "inspect/types/table.h"

struct mw_known_blocks {
	const struct mw_dump *dump;
	struct mw_roots *roots;
	const struct mw_graph *graph; /* Its edges are not needed. */
	struct mw_reach *reach;       /* It is used up: only releasing it remains. */
	const struct mw_type_table *table;
	const mw_type_id *type_of;
	const bool
		*is_part; /* May be NULL. Such a block adds its bytes to an object, and no count. */
	bool show_contents;
};

/* Fills all but the layout, whose pins it reads, and the doubt. False if it was interrupted. */
bool mw_rows_sum(const struct mw_known_blocks *known, struct mw_progress *progress,
		 struct mw_contents *contents);

#endif

/* The calls that all the stacks of a row have. */
#ifndef MW_QUERY_COMMON_CALLS_H
#define MW_QUERY_COMMON_CALLS_H

#include "query/rows.h"

struct mw_shared_call {
	/* What differs among the stacks is unknown; so is the frame, unless all have the same. */
	struct mw_step step;
	char *short_name; /* It stands in `step` where overloads differ. NULL for a nameless call.
			   */
};

/* Innermost first, in the order of the row's largest stack. */
struct mw_shared {
	struct mw_shared_call *items;
	size_t count, capacity;
};

struct mw_shared mw_shared_of(const struct mw_rows *rows, const struct mw_row *row);
void mw_shared_clear(struct mw_shared *shared);

#endif

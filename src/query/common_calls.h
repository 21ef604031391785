/* The calls that all the stacks of a row have. */
#ifndef MW_QUERY_COMMON_CALLS_H
#define MW_QUERY_COMMON_CALLS_H

#include "query/rows.h"

struct mw_common_call {
	/* What differs among the stacks is unknown; so is the frame, unless all have the same. */
	struct mw_stack_call step;
	char *short_name; /* It stands in `step` where overloads differ. NULL for a nameless call.
			   */
};

/* Innermost first, in the order of the row's largest stack. */
struct mw_common_calls {
	struct mw_common_call *items;
	size_t count, capacity;
};

struct mw_common_calls mw_common_calls_of(const struct mw_rows *rows, const struct mw_row *row);
void mw_common_calls_clear(struct mw_common_calls *shared);

#endif

/*
 * Where everything points to everything, as in a server's pools, more owners lead to each block
 * than a row can name, and the first few of them say nothing. The nearest one does.
 */
#ifndef MW_INSPECT_NEAREST_H
#define MW_INSPECT_NEAREST_H

#include "inspect/reach.h"
#include "inspect/types/table.h"

/*
 * Gives each such block the set of its nearest owners "and others", and a parent on the way from
 * them. It does nothing if those blocks are a tiny part of the heap. False if it was interrupted.
 */
bool mw_nearest_owners_find(const struct mw_graph *graph, const struct mw_type_table *table,
			    const mw_type_id *type_of, struct mw_progress *progress,
			    struct mw_reach *reach);

#endif

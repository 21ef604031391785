/* A block keeps words of the one that was there before it. Types tell them from its own. */
#ifndef MW_INSPECT_TYPES_RARE_EDGES_H
#define MW_INSPECT_TYPES_RARE_EDGES_H

#include "inspect/graph.h"
#include "inspect/types/table.h"

/* Marks as doubtful each edge of a kind that few blocks of either of its two types have. */
void mw_doubt_rare_edges(struct mw_graph *graph, const struct mw_type_table *table,
			 const mw_type_id *type_of);

#endif

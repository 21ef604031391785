/* A block keeps words of the one that was there before it. Types tell them from its own. */
#ifndef MW_INSPECT_TYPES_RARE_EDGES_H
#define MW_INSPECT_TYPES_RARE_EDGES_H

#include "inspect/graph.h"
#include "inspect/types/table.h"

/* Marks as doubtful each edge of a kind that few blocks of either of its two types have. */
void mw_doubt_rare_edges(struct mw_graph *graph, const struct mw_type_table *table,
			 const mw_type_id *type_of);

/* Whether the block's last edge comes from its last word alone. */
bool mw_ends_in_pointer(const struct mw_heap_piece *piece, uint64_t size_bytes);

/*
 * An allocator rounds sizes up, so a last word is often unused. Marks its edge as doubtful, unless
 * most blocks of that type and size have one.
 */
void mw_doubt_last_words(struct mw_graph *graph, const mw_type_id *type_of,
			 const bool *ends_in_pointer);

#endif

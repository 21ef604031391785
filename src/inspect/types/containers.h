/*
 * The nodes and buffers of C++'s standard containers. They have no mark of their own, so they are
 * found from the container's few words, which must agree with each other and with the blocks.
 */
#ifndef MW_INSPECT_TYPES_CONTAINERS_H
#define MW_INSPECT_TYPES_CONTAINERS_H

#include "inspect/graph.h"
#include "inspect/types/table.h"

struct mw_containers;

/* has_size_classes: the allocator may round a size up by a quarter. */
struct mw_containers *mw_containers_new(const struct mw_block_set *blocks, uint64_t page_bytes,
					bool has_size_classes);
void mw_containers_free(struct mw_containers *containers);

/* Takes every piece of the blocks and the roots, and may doubt some of its pointers. */
void mw_containers_look(struct mw_containers *containers, const struct mw_heap_piece *piece);

/* Changes the types of the blocks that belong to containers. */
void mw_containers_name(struct mw_containers *containers, const struct mw_graph *graph,
			struct mw_type_table *table, mw_type_id *type_of);

/*
 * After that, and after any other doubts. Only its container owns a node or a buffer: any other
 * edge to one is an iterator, or stale. Nor does a string's text point anywhere.
 */
void mw_containers_doubt_edges(const struct mw_containers *containers, struct mw_graph *graph);

#endif

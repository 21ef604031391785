/*
 * The live blocks of one allocator at one moment, in order of address. It is made on demand, so
 * that the table of live blocks need keep no order.
 */
#ifndef MW_CORE_BLOCK_INDEX_H
#define MW_CORE_BLOCK_INDEX_H

#include "core/blocks.h"

typedef MW_VEC(struct mw_block) mw_block_index;

/* The caller frees it with MW_VEC_FREE. */
mw_block_index mw_block_index_of(const struct mw_blocks *blocks, uint32_t part, int32_t pid,
				 enum mw_metric metric);

/* The block that addr points into, or NULL. A block of no bytes is found by its own address. */
const struct mw_block *mw_block_index_find(const mw_block_index *index, uint64_t addr);

#endif

#include "core/block_index.h"

static void add_block(void *context, const struct mw_block *block)
{
	mw_block_index *index = context;

	MW_VEC_PUSH(index, *block);
}

static int by_address(const void *left, const void *right)
{
	const struct mw_block *one = left;
	const struct mw_block *other = right;

	return (one->addr > other->addr) - (one->addr < other->addr);
}

mw_block_index mw_block_index_of(const struct mw_blocks *blocks, uint32_t part, int32_t pid,
				 enum mw_metric metric)
{
	mw_block_index index = { 0 };

	MW_VEC_RESERVE(&index, 1);
	mw_blocks_visit(blocks, part, pid, metric, add_block, &index);
	qsort(index.items, index.count, sizeof(*index.items), by_address);
	return index;
}

const struct mw_block *mw_block_index_find(const mw_block_index *index, uint64_t addr)
{
	size_t above = MW_FIRST_ABOVE(index->items, index->count, addr, addr);

	if (!above)
		return NULL;

	const struct mw_block *block = &index->items[above - 1];

	return addr - block->addr < MW_MAX(block->size_bytes, 1) ? block : NULL;
}

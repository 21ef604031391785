/* The live blocks of a heap, numbered in rising order of address, at about ten bytes each. */
#ifndef MW_INSPECT_BLOCK_SET_H
#define MW_INSPECT_BLOCK_SET_H

#include "util/map.h"
#include "util/vec.h"

/* GCC drops the call of a function that only prefetches, unless it is inlined first. */
#define MW_PREFETCHER static inline __attribute__((always_inline))

#define MW_NO_BLOCK UINT32_MAX
#define MW_MAX_BLOCKS (UINT32_MAX / 4)
#define MW_BLOCK_SIZE_BITS 16
#define MW_BLOCK_LARGE ((UINT64_C(1) << MW_BLOCK_SIZE_BITS) - 1)
#define MW_ADDRESS_MASK (UINT64_MAX >> MW_BLOCK_SIZE_BITS)

/* Blocks that lie close together, cut into cells of equal length. */
struct mw_block_run {
	uint64_t start, end; /* The end itself is included. */
	size_t first_cell;
	unsigned cell_shift;
};

/* All zeros is an empty set. */
struct mw_block_set {
	MW_VEC(uint64_t) packed;   /* The address, above the size or MW_BLOCK_LARGE. */
	struct mw_map large_sizes; /* By number. */
	uint64_t start, end;       /* Of all blocks. */
	MW_VEC(struct mw_block_run) runs;
	MW_VEC(uint32_t) cells; /* The last block that starts at or before the cell. */
};

/*
 * Its number is the count of those before it. Any alignment and size will do, 0 too. False, and
 * it is left out, if it does not lie above the one before.
 */
bool mw_block_set_add(struct mw_block_set *blocks, uint64_t addr, uint64_t size_bytes);

/* Once, after the last block is added and before any is searched for. */
void mw_block_set_index(struct mw_block_set *blocks);
void mw_block_set_release(struct mw_block_set *blocks);

static inline uint32_t mw_block_set_count(const struct mw_block_set *blocks)
{
	return (uint32_t)blocks->packed.count;
}

static inline uint64_t mw_block_addr(const struct mw_block_set *blocks, uint32_t block)
{
	return blocks->packed.items[block] >> MW_BLOCK_SIZE_BITS;
}

static inline uint64_t mw_block_size(const struct mw_block_set *blocks, uint32_t block)
{
	uint64_t size = blocks->packed.items[block] & MW_BLOCK_LARGE;

	return size < MW_BLOCK_LARGE ? size : mw_map_find(&blocks->large_sizes, block)->number;
}

/* The last block that starts at or before addr, or MW_NO_BLOCK if none is near. */
uint32_t mw_block_set_before(const struct mw_block_set *blocks, uint64_t addr);

#define MW_BLOCK_BATCH 64

/* The same for up to MW_BLOCK_BATCH addresses, and much faster. */
void mw_block_set_before_each(const struct mw_block_set *blocks, const uint64_t *addrs,
			      size_t count, uint32_t *found);

/* The block that holds the byte at addr, or MW_NO_BLOCK. */
uint32_t mw_block_set_find(const struct mw_block_set *blocks, uint64_t addr);

#endif

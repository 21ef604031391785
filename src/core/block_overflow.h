/*
 * What the entry of a live block has no room for. An entry has 32 bits for the size, which for most
 * blocks is all there is; for the others those bits refer to a record here. All zeros is empty.
 */
#ifndef MW_CORE_BLOCK_OVERFLOW_H
#define MW_CORE_BLOCK_OVERFLOW_H

#include "core/stacks.h"
#include "util/map.h"
#include "util/vec.h"

/* A word below this is a size, and one above it a reference. No word is equal to it. */
#define MW_OVERFLOW_UNUSED (UINT32_C(1) << 31)

struct mw_block {
	uint64_t addr; /* Never 0. */
	uint64_t size_bytes, weight_bytes, arena;
	mw_stack_id stack;
	mw_string_id detail;
	int32_t tid;
};

typedef void mw_block_visitor(void *context, const struct mw_block *block);

struct mw_overflow {
	MW_VEC(struct mw_overflow_entry) entries;
	MW_VEC(struct mw_arena_link) links;
	uint32_t spare_entry, spare_link;
	struct mw_map arenas; /* The number of each one's newest link. */
};

uint32_t mw_overflow_add(struct mw_overflow *overflow, const struct mw_block *block);

/* A word that stands for the block's size, weight, arena and detail. */
static inline uint32_t mw_overflow_pack(struct mw_overflow *overflow, const struct mw_block *block)
{
	if (block->size_bytes < MW_OVERFLOW_UNUSED &&
	    !(block->weight_bytes | block->arena | block->detail))
		return (uint32_t)block->size_bytes;
	return mw_overflow_add(overflow, block);
}

/* Fills in what a word stands for; the rest of those four must be 0. */
void mw_overflow_read(const struct mw_overflow *overflow, uint32_t word, struct mw_block *block);

/* The same, and ends the reference. */
void mw_overflow_take(struct mw_overflow *overflow, uint32_t word, struct mw_block *block);

/* The address of some block of the arena, or 0. */
uint64_t mw_overflow_any_in(const struct mw_overflow *overflow, uint64_t arena);
void mw_overflow_clear(struct mw_overflow *overflow);

#endif

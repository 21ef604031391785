/*
 * The upper level of the table of live blocks: one slot for each window of addresses that holds
 * any. Open addressing, in shards that grow one at a time. All zeros is an empty one.
 */
#ifndef MW_CORE_BLOCK_DIRECTORY_H
#define MW_CORE_BLOCK_DIRECTORY_H

#include "core/stacks.h"

/* Addresses that differ only in these bits share a window, and the bits are their offset in it. */
#define MW_OFFSET_SHIFT 4
#define MW_WINDOW_OFFSETS 256
#define MW_OFFSET_MASK ((uint64_t)(MW_WINDOW_OFFSETS - 1) << MW_OFFSET_SHIFT)

#define MW_DIRECTORY_SHARD_BITS 5

/* What is known of a block besides its address. */
struct mw_block_entry {
	uint32_t size;
	mw_stack_id stack;
	int32_t tid;
};

struct __attribute__((packed, aligned(4))) mw_directory_slot {
	uint64_t addr; /* Any in the window; 0 if the slot is empty. */
	struct mw_block_entry entry;
};

struct mw_directory_shard {
	struct mw_directory_slot *slots;
	uint32_t capacity, room; /* It grows when no room is left. */
};

struct mw_directory {
	struct mw_directory_shard shards[1 << MW_DIRECTORY_SHARD_BITS];
};

static inline bool mw_same_window(uint64_t addr, uint64_t other)
{
	return !((addr ^ other) & ~MW_OFFSET_MASK);
}

/* The slot of addr's window, or NULL. A slot is valid until the next put or remove. */
struct mw_directory_slot *mw_directory_find(struct mw_directory *directory, uint64_t addr);

/* The same, but a missing one is made and sets *fresh. addr is not 0. */
struct mw_directory_slot *mw_directory_put(struct mw_directory *directory, uint64_t addr,
					   bool *fresh);
void mw_directory_remove(struct mw_directory *directory, struct mw_directory_slot *slot);

/* Visits each slot in use, in no order. */
void mw_directory_visit(const struct mw_directory *directory,
			void (*visit)(void *context, const struct mw_directory_slot *slot),
			void *context);
void mw_directory_clear(struct mw_directory *directory);

#endif

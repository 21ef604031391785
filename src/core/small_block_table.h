/*
 * The live blocks of an allocator that has few, by address. Its index is kept so empty that most
 * searches end at their first place. The blocks lie close together, in slots that are used again
 * while they are still in the processor's cache. All zeros is an empty one.
 */
#ifndef MW_CORE_SMALL_BLOCK_TABLE_H
#define MW_CORE_SMALL_BLOCK_TABLE_H

#include "core/amount.h"
#include "core/block_directory.h"

#define MW_SMALL_TABLE_BLOCKS 2048

struct mw_small_table {
	uint16_t *index; /* Numbers of slots; 0 is none. */
	uint32_t mask;   /* The length of the index, less 1. */
	uint32_t vacant; /* The first slot without a block, whose size is the next such; or 0. */
	struct mw_directory_slot *slots; /* Each has one block and its whole address, or none. */
	uint32_t slot_count;             /* Slot 0 is never used. */
};

/* Gives a full table a vacant slot; false if it has MW_SMALL_TABLE_BLOCKS. */
bool mw_small_table_grow(struct mw_small_table *table);

static inline uint32_t mw_small_table_home(const struct mw_small_table *table, uint64_t addr)
{
	return (uint32_t)(addr * MW_GOLDEN_RATIO >> 48) & table->mask;
}

/* The place of addr in the index, or the empty one where it belongs. The table has grown. */
static inline uint16_t *mw_small_table_probe(const struct mw_small_table *table, uint64_t addr)
{
	uint32_t at = mw_small_table_home(table, addr);

	while (table->index[at] && table->slots[table->index[at]].addr != addr)
		at = (at + 1) & table->mask;
	return &table->index[at];
}

/* At an empty place. The table has a vacant slot. */
static inline void mw_small_table_add(struct mw_small_table *table, uint16_t *place,
				      struct mw_directory_slot block)
{
	const uint32_t number = table->vacant;
	struct mw_directory_slot *slot = &table->slots[number];

	table->vacant = slot->entry.size;
	*slot = block;
	*place = (uint16_t)number;
}

void mw_small_table_close_gap(struct mw_small_table *table, uint32_t hole);

static inline void mw_small_table_remove(struct mw_small_table *table, uint16_t *place)
{
	const uint32_t number = *place;
	const uint32_t at = (uint32_t)(place - table->index);
	const bool is_followed = table->index[(at + 1) & table->mask];
	struct mw_directory_slot *slot = &table->slots[number];

	slot->addr = 0;
	slot->entry.size = table->vacant;
	table->vacant = number;
	*place = 0;
	if (is_followed)
		mw_small_table_close_gap(table, at);
}

void mw_small_table_clear(struct mw_small_table *table);

#endif

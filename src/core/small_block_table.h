/*
 * The live blocks of an allocator that has few, by address. It is kept so empty that most searches
 * end at their first slot. All zeros is an empty one.
 */
#ifndef MW_CORE_SMALL_BLOCK_TABLE_H
#define MW_CORE_SMALL_BLOCK_TABLE_H

#include "core/amount.h"
#include "core/block_directory.h"

#define MW_SMALL_TABLE_BLOCKS 2048

struct mw_small_table {
	struct mw_directory_slot *slots; /* Each has one block, and its whole address. */
	uint32_t capacity, room;         /* A power of two; how many more blocks it takes. */
};

/* Makes room for at least one more block; false if it has MW_SMALL_TABLE_BLOCKS. */
bool mw_small_table_grow(struct mw_small_table *table);

static inline uint32_t mw_small_table_home(const struct mw_small_table *table, uint64_t addr)
{
	return (uint32_t)((addr * MW_GOLDEN_RATIO >> 32) * table->capacity >> 32);
}

/* The slot of addr, or the empty one where it belongs. The table has grown at least once. */
static inline struct mw_directory_slot *mw_small_table_probe(const struct mw_small_table *table,
							     uint64_t addr)
{
	uint32_t at = mw_small_table_home(table, addr);

	while (table->slots[at].addr && table->slots[at].addr != addr)
		at = (at + 1) & (table->capacity - 1);
	return &table->slots[at];
}

void mw_small_table_remove(struct mw_small_table *table, struct mw_directory_slot *slot);

#endif

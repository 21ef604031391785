#include "core/small_block_table.h"

#include "util/alloc.h"

#define FIRST_CAPACITY 64
#define SLOTS_PER_BLOCK 8

bool mw_small_table_grow(struct mw_small_table *table)
{
	if (table->capacity == MW_SMALL_TABLE_BLOCKS * SLOTS_PER_BLOCK)
		return false;

	struct mw_small_table larger = { .capacity = MW_MAX(FIRST_CAPACITY, table->capacity * 2) };

	larger.slots = mw_alloc(larger.capacity, sizeof(*larger.slots));
	larger.room = table->room + (larger.capacity - table->capacity) / SLOTS_PER_BLOCK;
	for (uint32_t i = 0; i < table->capacity; i++)
		if (table->slots[i].addr)
			*mw_small_table_probe(&larger, table->slots[i].addr) = table->slots[i];
	free(table->slots);
	*table = larger;
	return true;
}

void mw_small_table_remove(struct mw_small_table *table, struct mw_directory_slot *slot)
{
	const uint32_t mask = table->capacity - 1;
	uint32_t hole = (uint32_t)(slot - table->slots);

	/* As in the directory, later slots close the gap. */
	for (uint32_t at = (hole + 1) & mask; table->slots[at].addr; at = (at + 1) & mask) {
		if (at - mw_small_table_home(table, table->slots[at].addr) >= at - hole) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole].addr = 0;
	table->room++;
}

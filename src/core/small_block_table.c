#include "core/small_block_table.h"

#include "util/alloc.h"

#define FIRST_BLOCKS 8U
#define PLACES_PER_BLOCK 16

bool mw_small_table_grow(struct mw_small_table *table)
{
	const uint32_t count = table->slots ? table->slot_count - 1 : 0;
	const uint32_t larger = MW_MAX(FIRST_BLOCKS, count * 2);

	if (count == MW_SMALL_TABLE_BLOCKS)
		return false;
	free(table->index);
	table->index = mw_alloc((size_t)larger * PLACES_PER_BLOCK, sizeof(*table->index));
	table->mask = larger * PLACES_PER_BLOCK - 1;
	table->slot_count = larger + 1;
	table->slots = mw_resize(table->slots, table->slot_count, sizeof(*table->slots));
	table->slots[0].addr = 0;
	for (uint32_t number = 1; number <= count; number++)
		*mw_small_table_probe(table, table->slots[number].addr) = (uint16_t)number;
	for (uint32_t number = larger; number > count; number--) {
		table->slots[number] = (struct mw_directory_slot){ .entry.size = table->vacant };
		table->vacant = number;
	}
	return true;
}

/* As in the directory, later ones move up. */
void mw_small_table_close_gap(struct mw_small_table *table, uint32_t hole)
{
	for (uint32_t at = (hole + 1) & table->mask; table->index[at];
	     at = (at + 1) & table->mask) {
		if (at - mw_small_table_home(table, table->slots[table->index[at]].addr) >=
		    at - hole) {
			table->index[hole] = table->index[at];
			hole = at;
		}
	}
	table->index[hole] = 0;
}

void mw_small_table_clear(struct mw_small_table *table)
{
	free(table->index);
	free(table->slots);
	*table = (struct mw_small_table){ 0 };
}

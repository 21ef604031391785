#include "inspect/types/table.h"

#include <string.h>

void mw_type_table_init(struct mw_type_table *table)
{
	*table = (struct mw_type_table){ 0 };
	MW_VEC_PUSH(&table->types, (struct mw_block_type){ 0 });
}

void mw_type_table_release(struct mw_type_table *table)
{
	for (size_t i = 0; i < table->types.count; i++)
		free(table->types.items[i].name);
	MW_VEC_FREE(&table->types);
	mw_map_clear(&table->ids);
}

mw_type_id mw_type_table_add(struct mw_type_table *table, const char *name, enum mw_type_kind kind)
{
	uint64_t hash = mw_hash_bytes(name, strlen(name));
	const struct mw_map_slot *known = mw_map_find(&table->ids, hash);
	size_t id = table->types.count;

	if (known)
		return (mw_type_id)known->number;
	if (id > UINT16_MAX)
		return UINT16_MAX;
	if (id == UINT16_MAX)
		name = "other types";
	MW_VEC_PUSH(&table->types, (struct mw_block_type){ mw_strdup(name), kind });
	mw_map_put(&table->ids, hash)->number = id;
	return (mw_type_id)id;
}

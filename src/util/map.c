#include "util/map.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

uint64_t mw_hash_bytes(const void *bytes, size_t len_bytes)
{
	uint64_t hash = len_bytes;

	for (size_t at = 0; at < len_bytes; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at, MW_MIN(sizeof(word), len_bytes - at));
		hash = mw_hash(hash ^ word) + 1;
	}
	return hash;
}

static struct mw_map_slot *free_slot(const struct mw_map *map, uint64_t key)
{
	size_t at = mw_hash(key);

	while (map->slots[at & (map->capacity - 1)].used)
		at++;
	return &map->slots[at & (map->capacity - 1)];
}

static void grow(struct mw_map *map)
{
	struct mw_map larger = { .count = map->count, .capacity = MW_MAX(16, map->capacity * 2) };

	larger.slots = mw_alloc(larger.capacity, sizeof(*larger.slots));
	MW_MAP_FOREACH (slot, map)
		*free_slot(&larger, slot->key) = *slot;
	free(map->slots);
	*map = larger;
}

struct mw_map_slot *mw_map_put(struct mw_map *map, uint64_t key)
{
	struct mw_map_slot *slot = mw_map_find(map, key);

	if (slot)
		return slot;
	if ((map->count + 1) * 3 > map->capacity * 2)
		grow(map);
	slot = free_slot(map, key);
	*slot = (struct mw_map_slot){ .key = key, .used = true };
	map->count++;
	return slot;
}

bool mw_map_remove(struct mw_map *map, uint64_t key)
{
	const struct mw_map_slot *slot = mw_map_find(map, key);

	if (!slot)
		return false;

	/* Pull back each later entry whose search would otherwise end at the hole. */
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(slot - map->slots);

	for (size_t at = (hole + 1) & mask; map->slots[at].used; at = (at + 1) & mask) {
		if (((at - mw_hash(map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].used = false;
	map->count--;
	return true;
}

void mw_map_clear(struct mw_map *map)
{
	free(map->slots);
	*map = (struct mw_map){ 0 };
}

struct mw_map_slot *mw_map_next(const struct mw_map *map, const struct mw_map_slot *after)
{
	for (size_t at = after ? (size_t)(after - map->slots) + 1 : 0; at < map->capacity; at++)
		if (map->slots[at].used)
			return &map->slots[at];
	return NULL;
}

/* A hash table from 64-bit keys to a number or a pointer. All zeros is an empty one. */
#ifndef MW_UTIL_MAP_H
#define MW_UTIL_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mw_map_slot {
	uint64_t key;
	union {
		uint64_t number;
		void *pointer;
	};
	bool used;
};

struct mw_map {
	struct mw_map_slot *slots;
	size_t count, capacity;
};

static inline uint64_t mw_hash(uint64_t key)
{
	key *= UINT64_C(0x9e3779b97f4a7c15);
	key ^= key >> 32;
	key *= UINT64_C(0x9e3779b97f4a7c15);
	return key ^ (key >> 29);
}

uint64_t mw_hash_bytes(const void *bytes, size_t len_bytes);

/* NULL if the key is absent. A slot is valid until the next put or remove. */
static inline struct mw_map_slot *mw_map_find(const struct mw_map *map, uint64_t key)
{
	if (!map->count)
		return NULL;
	for (size_t at = mw_hash(key);; at++) {
		struct mw_map_slot *slot = &map->slots[at & (map->capacity - 1)];

		if (!slot->used)
			return NULL;
		if (slot->key == key)
			return slot;
	}
}

static inline void *mw_map_pointer(const struct mw_map *map, uint64_t key)
{
	const struct mw_map_slot *slot = mw_map_find(map, key);

	return slot ? slot->pointer : NULL;
}

/* The key's slot; a new one holds zero. */
struct mw_map_slot *mw_map_put(struct mw_map *map, uint64_t key);
bool mw_map_remove(struct mw_map *map, uint64_t key);

/* Releases the slots, not what they point to, and leaves an empty table. */
void mw_map_clear(struct mw_map *map);

/* The used slot that follows `after` (NULL: the first), in no particular order. */
struct mw_map_slot *mw_map_next(const struct mw_map *map, const struct mw_map_slot *after);

/* The body must not put or remove. */
#define MW_MAP_FOREACH(slot, map)                                                                  \
	for (struct mw_map_slot * (slot) = mw_map_next(map, NULL); (slot);                         \
	     (slot) = mw_map_next(map, slot))

#endif

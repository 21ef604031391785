#include "core/block_directory.h"

#include "util/alloc.h"
#include "util/map.h"

#define FIRST_CAPACITY 8
#define SMALL_CAPACITY 512 /* Up to here, speed counts for more than bytes. */

static uint64_t hash_of(uint64_t addr)
{
	return mw_hash(addr & ~MW_OFFSET_MASK);
}

static struct mw_directory_shard *shard_of(struct mw_directory *directory, uint64_t hash)
{
	return &directory->shards[hash % MW_COUNT(directory->shards)];
}

static uint32_t home_of(const struct mw_directory_shard *shard, uint64_t hash)
{
	return (uint32_t)((hash >> 32) * shard->capacity >> 32);
}

static uint32_t after(const struct mw_directory_shard *shard, uint32_t at)
{
	return at + 1 == shard->capacity ? 0 : at + 1;
}

/* The slot of addr's window, or the empty one where it belongs. */
static inline struct mw_directory_slot *probe(const struct mw_directory_shard *shard, uint64_t addr,
					      uint64_t hash)
{
	uint32_t at = home_of(shard, hash);

	while (shard->slots[at].addr && !mw_same_window(shard->slots[at].addr, addr))
		at = after(shard, at);
	return &shard->slots[at];
}

/* A large shard is from 48% to 67% full, so a slot in use costs at most 42 bytes. */
static __attribute__((noinline)) void grow(struct mw_directory_shard *shard)
{
	bool small = shard->capacity < SMALL_CAPACITY;
	uint64_t capacity = small ? MW_MAX(FIRST_CAPACITY, shard->capacity * 2)
				  : (uint64_t)shard->capacity * 7 / 5;

	if (capacity > UINT32_MAX)
		mw_alloc_fail();

	struct mw_directory_shard larger = {
		.slots = mw_alloc(capacity, sizeof(*larger.slots)),
		.capacity = (uint32_t)capacity,
		.room = (uint32_t)(small ? capacity / 4 : capacity * 2 / 3),
	};

	for (uint32_t i = 0; i < shard->capacity; i++) {
		uint64_t addr = shard->slots[i].addr;

		if (addr) {
			*probe(&larger, addr, hash_of(addr)) = shard->slots[i];
			larger.room--;
		}
	}
	free(shard->slots);
	*shard = larger;
}

struct mw_directory_slot *mw_directory_find(struct mw_directory *directory, uint64_t addr)
{
	uint64_t hash = hash_of(addr);
	const struct mw_directory_shard *shard = shard_of(directory, hash);
	struct mw_directory_slot *slot = shard->slots ? probe(shard, addr, hash) : NULL;

	return slot && slot->addr ? slot : NULL;
}

struct mw_directory_slot *mw_directory_put(struct mw_directory *directory, uint64_t addr,
					   bool *fresh)
{
	uint64_t hash = hash_of(addr);
	struct mw_directory_shard *shard = shard_of(directory, hash);

	if (!shard->room)
		grow(shard);

	struct mw_directory_slot *slot = probe(shard, addr, hash);

	*fresh = !slot->addr;
	if (*fresh) {
		slot->addr = addr;
		shard->room--;
	}
	return slot;
}

void mw_directory_remove(struct mw_directory *directory, struct mw_directory_slot *slot)
{
	struct mw_directory_shard *shard = shard_of(directory, hash_of(slot->addr));
	uint32_t hole = (uint32_t)(slot - shard->slots);

	/* Pull back each later slot whose search would otherwise end at the hole. */
	for (uint32_t at = after(shard, hole); shard->slots[at].addr; at = after(shard, at)) {
		/* Both distances wrap alike, which keeps their order. */
		if (at - home_of(shard, hash_of(shard->slots[at].addr)) >= at - hole) {
			shard->slots[hole] = shard->slots[at];
			hole = at;
		}
	}
	shard->slots[hole].addr = 0;
	shard->room++;
}

void mw_directory_visit(const struct mw_directory *directory,
			void (*visit)(void *context, const struct mw_directory_slot *slot),
			void *context)
{
	for (size_t i = 0; i < MW_COUNT(directory->shards); i++) {
		const struct mw_directory_shard *shard = &directory->shards[i];

		for (uint32_t at = 0; at < shard->capacity; at++)
			if (shard->slots[at].addr)
				visit(context, &shard->slots[at]);
	}
}

void mw_directory_clear(struct mw_directory *directory)
{
	for (size_t i = 0; i < MW_COUNT(directory->shards); i++)
		free(directory->shards[i].slots);
	*directory = (struct mw_directory){ 0 };
}

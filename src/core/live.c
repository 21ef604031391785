#include "core/live.h"

/* These bits of an address choose among neighbouring slots; the others are hashed. */
#define NEAR_SHIFT 4
#define NEAR_SLOTS 16

#define FIRST_CAPACITY 32
#define SMALL_CAPACITY 1024 /* Up to here, speed counts for more than bytes. */

#define IS_EXTRA (UINT32_C(1) << 31)

struct __attribute__((packed, aligned(4))) mw_live_slot {
	uint64_t addr;
	uint32_t size; /* Bytes, or IS_EXTRA and an extra's number. */
	mw_stack_id stack;
	int32_t tid;
};

/* Numbered from 1. The blocks of an arena form a list, and so do the spare ones. */
struct mw_live_extra {
	uint64_t addr, size_bytes, weight_bytes, arena;
	mw_string_id detail;
	uint32_t newer, older;
};

static inline uint64_t hash_of(uint64_t addr)
{
	return mw_hash(addr & ~((uint64_t)(NEAR_SLOTS - 1) << NEAR_SHIFT));
}

static inline struct mw_live_shard *shard_of(struct mw_live *live, uint64_t hash)
{
	return &live->shards[hash % MW_LIVE_SHARDS];
}

static inline uint32_t home_of(const struct mw_live_shard *shard, uint64_t addr, uint64_t hash)
{
	return (uint32_t)((hash >> 32) * (shard->capacity - NEAR_SLOTS) >> 32) +
	       (uint32_t)(addr >> NEAR_SHIFT) % NEAR_SLOTS;
}

static inline uint32_t after(const struct mw_live_shard *shard, uint32_t at)
{
	return at + 1 == shard->capacity ? 0 : at + 1;
}

/* The slot that holds addr, or the empty one where it belongs. */
static inline uint32_t probe(const struct mw_live_shard *shard, uint64_t addr, uint64_t hash)
{
	uint32_t at = home_of(shard, addr, hash);

	while (shard->slots[at].addr != addr && shard->slots[at].addr)
		at = after(shard, at);
	return at;
}

static __attribute__((noinline)) void grow(struct mw_live_shard *shard)
{
	bool small = shard->capacity < SMALL_CAPACITY;
	uint64_t capacity = small ? MW_MAX(FIRST_CAPACITY, shard->capacity * 2)
				  : (uint64_t)shard->capacity * 7 / 5;

	if (capacity > UINT32_MAX)
		mw_alloc_fail();

	struct mw_live_shard larger = {
		.slots = mw_alloc(capacity, sizeof(*larger.slots)),
		.capacity = (uint32_t)capacity,
		.room = (uint32_t)(small ? capacity / 4 : capacity * 2 / 3),
	};

	for (uint32_t i = 0; i < shard->capacity; i++) {
		uint64_t addr = shard->slots[i].addr;

		if (addr) {
			larger.slots[probe(&larger, addr, hash_of(addr))] = shard->slots[i];
			larger.room--;
		}
	}
	free(shard->slots);
	*shard = larger;
}

static struct mw_live_extra *extra_at(const struct mw_live *live, uint32_t number)
{
	return &live->extras.items[number - 1];
}

static __attribute__((noinline)) uint32_t add_extra(struct mw_live *live,
						    const struct mw_block *block)
{
	uint32_t number = live->spare_extra;

	if (number) {
		live->spare_extra = extra_at(live, number)->older;
	} else {
		MW_VEC_RESERVE(&live->extras, live->extras.count + 1);
		number = (uint32_t)++live->extras.count;
		if (number & IS_EXTRA)
			mw_alloc_fail();
	}

	struct mw_live_extra *extra = extra_at(live, number);

	*extra = (struct mw_live_extra){ .addr = block->addr,
					 .size_bytes = block->size_bytes,
					 .weight_bytes = block->weight_bytes,
					 .arena = block->arena,
					 .detail = block->detail };
	if (block->arena) {
		struct mw_map_slot *newest = mw_map_put(&live->arenas, block->arena);

		extra->older = (uint32_t)newest->number;
		if (extra->older)
			extra_at(live, extra->older)->newer = number;
		newest->number = number;
	}
	return number;
}

static __attribute__((noinline)) void take_extra(struct mw_live *live, uint32_t number,
						 struct mw_block *block)
{
	struct mw_live_extra *extra = extra_at(live, number);

	block->size_bytes = extra->size_bytes;
	block->weight_bytes = extra->weight_bytes;
	block->arena = extra->arena;
	block->detail = extra->detail;
	if (extra->older)
		extra_at(live, extra->older)->newer = extra->newer;
	if (extra->newer)
		extra_at(live, extra->newer)->older = extra->older;
	else if (extra->older)
		mw_map_put(&live->arenas, extra->arena)->number = extra->older;
	else
		mw_map_remove(&live->arenas, extra->arena);
	extra->older = live->spare_extra;
	live->spare_extra = number;
}

bool mw_live_add(struct mw_live *live, const struct mw_block *block)
{
	uint64_t hash = hash_of(block->addr);
	struct mw_live_shard *shard = shard_of(live, hash);

	if (!shard->room)
		grow(shard);

	struct mw_live_slot *slot = &shard->slots[probe(shard, block->addr, hash)];
	bool plain = block->size_bytes < IS_EXTRA &&
		     !(block->weight_bytes | block->arena | block->detail);

	if (slot->addr)
		return false;
	slot->addr = block->addr;
	slot->size = plain ? (uint32_t)block->size_bytes : IS_EXTRA | add_extra(live, block);
	slot->stack = block->stack;
	slot->tid = block->tid;
	shard->room--;
	return true;
}

/* Pulls back each later entry whose search would otherwise end at the hole. */
static inline void close_hole(struct mw_live_shard *shard, uint32_t hole)
{
	for (uint32_t at = after(shard, hole); shard->slots[at].addr; at = after(shard, at)) {
		uint64_t addr = shard->slots[at].addr;
		uint32_t home = home_of(shard, addr, hash_of(addr));

		/* Both distances wrap alike, which keeps their order. */
		if (at - home >= at - hole) {
			shard->slots[hole] = shard->slots[at];
			hole = at;
		}
	}
	shard->slots[hole].addr = 0;
	shard->room++;
}

bool mw_live_take(struct mw_live *live, uint64_t addr, struct mw_block *block)
{
	uint64_t hash = hash_of(addr);
	struct mw_live_shard *shard = shard_of(live, hash);

	if (!shard->slots)
		return false;

	uint32_t at = probe(shard, addr, hash);
	const struct mw_live_slot *slot = &shard->slots[at];

	if (!slot->addr)
		return false;
	*block = (struct mw_block){
		.addr = addr, .size_bytes = slot->size, .stack = slot->stack, .tid = slot->tid
	};
	if (slot->size & IS_EXTRA)
		take_extra(live, slot->size & ~IS_EXTRA, block);
	close_hole(shard, at);
	return true;
}

uint64_t mw_live_any_in(const struct mw_live *live, uint64_t arena)
{
	const struct mw_map_slot *newest = mw_map_find(&live->arenas, arena);

	return newest ? extra_at(live, (uint32_t)newest->number)->addr : 0;
}

void mw_live_clear(struct mw_live *live)
{
	for (size_t i = 0; i < MW_LIVE_SHARDS; i++)
		free(live->shards[i].slots);
	free(live->extras.items);
	mw_map_clear(&live->arenas);
	*live = (struct mw_live){ 0 };
}

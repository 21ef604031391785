/*
 * The live blocks of one allocator in one process, by address. All zeros is an empty table.
 *
 * Open addressing, in shards that grow one at a time. Neighbouring addresses get neighbouring
 * slots, since programs allocate and free in runs. A plain block takes 30 to 43 bytes.
 */
#ifndef MW_CORE_LIVE_H
#define MW_CORE_LIVE_H

#include "core/stacks.h"
#include "util/map.h"
#include "util/vec.h"

#define MW_LIVE_SHARDS 64

struct mw_block {
	uint64_t addr; /* Never 0. */
	uint64_t size_bytes, weight_bytes, arena;
	mw_stack_id stack;
	mw_string_id detail;
	int32_t tid;
};

struct mw_live_shard {
	struct mw_live_slot *slots;
	uint32_t capacity, room; /* It grows when no room is left. */
};

struct mw_live {
	struct mw_live_shard shards[MW_LIVE_SHARDS];
	MW_VEC(struct mw_live_extra) extras; /* What does not fit in a slot. */
	uint32_t spare_extra;
	struct mw_map arenas; /* The number of each one's newest extra. */
};

/* False, with nothing added, if a block is live at that address. */
bool mw_live_add(struct mw_live *live, const struct mw_block *block);

/* False if no block is live at addr. */
bool mw_live_take(struct mw_live *live, uint64_t addr, struct mw_block *block);

/* The address of some block of the arena, or 0. */
uint64_t mw_live_any_in(const struct mw_live *live, uint64_t arena);
void mw_live_clear(struct mw_live *live);

#endif

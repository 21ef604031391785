#include "core/extras.h"

/* A reference is one of these and a number from 1. */
#define RARITY MW_EXTRAS_UNUSED
#define LINK (MW_EXTRAS_UNUSED | MW_EXTRAS_UNUSED >> 1)
#define NUMBER_MASK (~LINK)

/* Of a block that was sampled, is huge, or has a detail. */
struct __attribute__((packed, aligned(4))) mw_rarity {
	uint64_t size_bytes, weight_bytes;
	union {
		mw_string_id detail;
		uint32_t next_spare;
	};
};

/* The blocks of an arena form a list, and so do the spare links. */
struct __attribute__((packed, aligned(4))) mw_arena_link {
	uint64_t addr, arena;
	uint32_t word; /* A size or a rarity. */
	uint32_t newer, older;
};

static uint32_t next_number(size_t *count)
{
	if (*count == NUMBER_MASK)
		mw_alloc_fail();
	return (uint32_t)++ * count;
}

static struct mw_arena_link *link_at(const struct mw_extras *extras, uint32_t number)
{
	return &extras->links.items[number - 1];
}

/* The word for all but the arena. */
static uint32_t add_figures(struct mw_extras *extras, const struct mw_block *block)
{
	uint32_t number = extras->spare_rarity;

	if (block->size_bytes < MW_EXTRAS_UNUSED && !block->weight_bytes && !block->detail)
		return (uint32_t)block->size_bytes;
	if (number) {
		extras->spare_rarity = extras->rarities.items[number - 1].next_spare;
	} else {
		number = next_number(&extras->rarities.count);
		MW_VEC_RESERVE(&extras->rarities, number);
	}
	extras->rarities.items[number - 1] =
		(struct mw_rarity){ .size_bytes = block->size_bytes,
				    .weight_bytes = block->weight_bytes,
				    .detail = block->detail };
	return RARITY | number;
}

uint32_t mw_extras_add(struct mw_extras *extras, const struct mw_block *block)
{
	uint32_t word = add_figures(extras, block);
	uint32_t number = extras->spare_link;

	if (!block->arena)
		return word;
	if (number) {
		extras->spare_link = link_at(extras, number)->older;
	} else {
		number = next_number(&extras->links.count);
		MW_VEC_RESERVE(&extras->links, number);
	}

	struct mw_map_slot *newest = mw_map_put(&extras->arenas, block->arena);

	*link_at(extras, number) = (struct mw_arena_link){ .addr = block->addr,
							   .arena = block->arena,
							   .word = word,
							   .older = (uint32_t)newest->number };
	if (newest->number)
		link_at(extras, (uint32_t)newest->number)->newer = number;
	newest->number = number;
	return LINK | number;
}

/* Returns the word that the link held. */
static uint32_t take_link(struct mw_extras *extras, uint32_t number, struct mw_block *block)
{
	struct mw_arena_link *link = link_at(extras, number);

	block->arena = link->arena;
	if (link->older)
		link_at(extras, link->older)->newer = link->newer;
	if (link->newer)
		link_at(extras, link->newer)->older = link->older;
	else if (link->older)
		mw_map_put(&extras->arenas, link->arena)->number = link->older;
	else
		mw_map_remove(&extras->arenas, link->arena);
	link->older = extras->spare_link;
	extras->spare_link = number;
	return link->word;
}

void mw_extras_take(struct mw_extras *extras, uint32_t word, struct mw_block *block)
{
	if ((word & LINK) == LINK)
		word = take_link(extras, word & NUMBER_MASK, block);
	if (word < MW_EXTRAS_UNUSED) {
		block->size_bytes = word;
		return;
	}

	struct mw_rarity *rarity = &extras->rarities.items[(word & NUMBER_MASK) - 1];

	block->size_bytes = rarity->size_bytes;
	block->weight_bytes = rarity->weight_bytes;
	block->detail = rarity->detail;
	rarity->next_spare = extras->spare_rarity;
	extras->spare_rarity = word & NUMBER_MASK;
}

uint64_t mw_extras_any_in(const struct mw_extras *extras, uint64_t arena)
{
	const struct mw_map_slot *newest = mw_map_find(&extras->arenas, arena);

	return newest ? link_at(extras, (uint32_t)newest->number)->addr : 0;
}

void mw_extras_clear(struct mw_extras *extras)
{
	free(extras->rarities.items);
	free(extras->links.items);
	mw_map_clear(&extras->arenas);
	*extras = (struct mw_extras){ 0 };
}

#include "core/block_overflow.h"

/* A reference is one of these and a number from 1. */
#define ENTRY MW_OVERFLOW_UNUSED
#define LINK (MW_OVERFLOW_UNUSED | MW_OVERFLOW_UNUSED >> 1)
#define NUMBER_MASK (~LINK)

/* Of a block that was sampled, is huge, or has a detail. */
struct __attribute__((packed, aligned(4))) mw_overflow_entry {
	uint64_t size_bytes, weight_bytes;
	union {
		mw_string_id detail;
		uint32_t next_spare;
	};
};

/* The blocks of an arena form a list, and so do the spare links. */
struct __attribute__((packed, aligned(4))) mw_arena_link {
	uint64_t addr, arena;
	uint32_t word; /* A size, or a reference to an entry. */
	uint32_t newer, older;
};

static uint32_t next_number(size_t *count)
{
	if (*count == NUMBER_MASK)
		mw_alloc_fail();
	return (uint32_t)++ * count;
}

static struct mw_arena_link *link_at(const struct mw_overflow *overflow, uint32_t number)
{
	return &overflow->links.items[number - 1];
}

/* The word for all but the arena. */
static uint32_t add_figures(struct mw_overflow *overflow, const struct mw_block *block)
{
	uint32_t number = overflow->spare_entry;

	if (block->size_bytes < MW_OVERFLOW_UNUSED && !block->weight_bytes && !block->detail)
		return (uint32_t)block->size_bytes;
	if (number) {
		overflow->spare_entry = overflow->entries.items[number - 1].next_spare;
	} else {
		number = next_number(&overflow->entries.count);
		MW_VEC_RESERVE(&overflow->entries, number);
	}
	overflow->entries.items[number - 1] =
		(struct mw_overflow_entry){ .size_bytes = block->size_bytes,
					    .weight_bytes = block->weight_bytes,
					    .detail = block->detail };
	return ENTRY | number;
}

uint32_t mw_overflow_add(struct mw_overflow *overflow, const struct mw_block *block)
{
	uint32_t word = add_figures(overflow, block);
	uint32_t number = overflow->spare_link;

	if (!block->arena)
		return word;
	if (number) {
		overflow->spare_link = link_at(overflow, number)->older;
	} else {
		number = next_number(&overflow->links.count);
		MW_VEC_RESERVE(&overflow->links, number);
	}

	struct mw_map_slot *newest = mw_map_put(&overflow->arenas, block->arena);

	*link_at(overflow, number) = (struct mw_arena_link){ .addr = block->addr,
							     .arena = block->arena,
							     .word = word,
							     .older = (uint32_t)newest->number };
	if (newest->number)
		link_at(overflow, (uint32_t)newest->number)->newer = number;
	newest->number = number;
	return LINK | number;
}

/* Returns the word that the link held. */
static uint32_t take_link(struct mw_overflow *overflow, uint32_t number)
{
	struct mw_arena_link *link = link_at(overflow, number);

	if (link->older)
		link_at(overflow, link->older)->newer = link->newer;
	if (link->newer)
		link_at(overflow, link->newer)->older = link->older;
	else if (link->older)
		mw_map_put(&overflow->arenas, link->arena)->number = link->older;
	else
		mw_map_remove(&overflow->arenas, link->arena);
	link->older = overflow->spare_link;
	overflow->spare_link = number;
	return link->word;
}

void mw_overflow_read(const struct mw_overflow *overflow, uint32_t word, struct mw_block *block)
{
	if ((word & LINK) == LINK) {
		block->arena = link_at(overflow, word & NUMBER_MASK)->arena;
		word = link_at(overflow, word & NUMBER_MASK)->word;
	}
	if (word < MW_OVERFLOW_UNUSED) {
		block->size_bytes = word;
		return;
	}

	const struct mw_overflow_entry *entry = &overflow->entries.items[(word & NUMBER_MASK) - 1];

	block->size_bytes = entry->size_bytes;
	block->weight_bytes = entry->weight_bytes;
	block->detail = entry->detail;
}

void mw_overflow_take(struct mw_overflow *overflow, uint32_t word, struct mw_block *block)
{
	mw_overflow_read(overflow, word, block);
	if ((word & LINK) == LINK)
		word = take_link(overflow, word & NUMBER_MASK);
	if (word < MW_OVERFLOW_UNUSED)
		return;
	overflow->entries.items[(word & NUMBER_MASK) - 1].next_spare = overflow->spare_entry;
	overflow->spare_entry = word & NUMBER_MASK;
}

uint64_t mw_overflow_any_in(const struct mw_overflow *overflow, uint64_t arena)
{
	const struct mw_map_slot *newest = mw_map_find(&overflow->arenas, arena);

	return newest ? link_at(overflow, (uint32_t)newest->number)->addr : 0;
}

void mw_overflow_clear(struct mw_overflow *overflow)
{
	free(overflow->entries.items);
	free(overflow->links.items);
	mw_map_clear(&overflow->arenas);
	*overflow = (struct mw_overflow){ 0 };
}

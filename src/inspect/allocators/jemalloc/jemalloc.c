/* The walk itself: tells of each block in the extents, and adds up what is free. */
#include <inttypes.h>

#include "inspect/allocators/jemalloc/state.h"

/* Its own structures are in mappings of whole huge pages, which hold nothing else. */
#define METADATA_UNIT (UINT64_C(2) << 20)

enum {
	BITMAP_OFFSET = 64, /* In a slab's descriptor. A bit is set if the block is free. */
	MAX_SLAB_BLOCKS = 8192,
	WORD_BITS = 64,
	MAX_SIZE_SHIFT = 56,
	EXTENTS_PER_REPORT = 1024,
};

struct tally {
	struct mw_jemalloc *jemalloc;
	unsigned quantum_shift;
	struct mw_map arena_numbers; /* By jemalloc's index: ours, plus 1. */
	struct mw_arena_figures *figures;
	mw_ranges resident; /* Of the current extent. */
};

/* There are four sizes to each doubling, multiples of the quantum. Below 16 there is only 8. */
static uint64_t class_bytes(unsigned quantum_shift, unsigned size_class)
{
	if (quantum_shift > 3 && size_class-- == 0)
		return sizeof(uint64_t);
	if (size_class < 4)
		return (uint64_t)(size_class + 1) << quantum_shift;

	unsigned shift = quantum_shift + size_class / 4 - 1;

	return shift > MAX_SIZE_SHIFT ? 0 : (uint64_t)(size_class % 4 + 5) << shift;
}

/* A slab is the fewest pages that its blocks fill exactly. A large block may have a spare page. */
static bool fits(const struct mw_jemalloc *jemalloc, const struct mw_extent *extent,
		 uint64_t block_bytes)
{
	uint64_t bytes = extent->end - extent->start;
	uint64_t page_bytes = UINT64_C(1) << jemalloc->page_shift;

	if (!block_bytes)
		return false;
	if (!extent->is_slab)
		return bytes == block_bytes + page_bytes ||
		       (bytes == block_bytes && !extent->block_offset);
	return bytes == block_bytes / MW_MIN(block_bytes & -block_bytes, page_bytes) * page_bytes;
}

/* 16 bytes is the default, and redis builds its own with 8. */
static unsigned find_quantum_shift(const struct mw_jemalloc *jemalloc)
{
	size_t votes[2] = { 0 };

	for (size_t i = 0; i < jemalloc->extents.count; i++)
		for (unsigned j = 0; j < MW_COUNT(votes); j++) {
			const struct mw_extent *extent = &jemalloc->extents.items[i];

			votes[j] += extent->state == MW_EXTENT_ACTIVE &&
				    fits(jemalloc, extent, class_bytes(3 + j, extent->size_class));
		}
	return votes[0] > votes[1] ? 3 : 4;
}

/* Returns how much of it is resident. */
static uint64_t take_free(struct tally *tally, uint64_t addr, uint64_t bytes)
{
	uint64_t resident_bytes =
		mw_runs_overlap(&tally->resident, (struct mw_range){ addr, addr + bytes });

	tally->figures->free_bytes += bytes;
	tally->figures->free_resident_bytes += resident_bytes;
	return resident_bytes;
}

/* Of a block that its extent counts as taken. Returns whether the program has it. */
static bool take_block(struct tally *tally, uint64_t addr, uint64_t bytes)
{
	struct mw_heap_walk *walk = tally->jemalloc->walk;
	const struct mw_map_slot *cached = mw_map_find(&tally->jemalloc->cached, addr);

	if (cached && cached->number) {
		take_free(tally, addr, bytes);
		walk->layout->cached_bytes += bytes;
	}
	if (cached)
		return false;
	tally->figures->in_use_bytes += bytes;
	tally->figures->count++;
	if (walk->visit)
		walk->visit(walk->context, addr, bytes);
	return true;
}

static bool take_slab(struct tally *tally, const struct mw_extent *slab, uint64_t block_bytes)
{
	uint64_t bitmap[MAX_SLAB_BLOCKS / WORD_BITS];
	uint64_t count = (slab->end - slab->start) / block_bytes;
	uint64_t before_bytes = tally->figures->free_resident_bytes;
	uint64_t free_count = 0;
	uint64_t pin = 0;

	if (count > MAX_SLAB_BLOCKS ||
	    !mw_walk_peek(tally->jemalloc->walk, slab->descriptor + BITMAP_OFFSET, bitmap,
			  mw_align_up(count, WORD_BITS) / WORD_BITS * sizeof(uint64_t)))
		return false;
	for (uint64_t i = 0; i < count; i++)
		free_count += (bitmap[i / WORD_BITS] >> (i % WORD_BITS)) & 1;
	if (free_count != slab->free_count)
		return false;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t addr = slab->start + i * block_bytes;

		if ((bitmap[i / WORD_BITS] >> (i % WORD_BITS)) & 1)
			take_free(tally, addr, block_bytes);
		else if (take_block(tally, addr, block_bytes) && !pin)
			pin = addr;
	}
	/* A slab goes back only as a whole. */
	if (pin && tally->figures->free_resident_bytes > before_bytes)
		MW_VEC_PUSH(
			&tally->jemalloc->walk->layout->pins,
			(struct mw_pin){ pin, tally->figures->free_resident_bytes - before_bytes });
	return true;
}

static bool take_extent(struct tally *tally, const struct mw_extent *extent)
{
	uint64_t block_bytes = class_bytes(tally->quantum_shift, extent->size_class);
	struct mw_range range = { extent->start, extent->end };

	if (extent->state == MW_EXTENT_DIRTY || extent->state == MW_EXTENT_MUZZY)
		tally->figures->trimmable_bytes +=
			take_free(tally, range.start, range.end - range.start);
	/* In the later states it is free too, and on its way from one list to another. */
	if (extent->state != MW_EXTENT_ACTIVE)
		return true;
	if (!fits(tally->jemalloc, extent, block_bytes) ||
	    mw_walk_readable_end(tally->jemalloc->walk, range) < range.end)
		return false;
	if (extent->is_slab)
		return take_slab(tally, extent, block_bytes);
	take_block(tally, extent->start + extent->block_offset, block_bytes);
	return true;
}

static void walk_extent(struct tally *tally, const struct mw_extent *extent)
{
	struct mw_heap_walk *walk = tally->jemalloc->walk;
	struct mw_heap_layout *layout = walk->layout;
	struct mw_map_slot *slot = mw_map_put(&tally->arena_numbers, extent->arena);
	struct mw_range range = { extent->start, extent->end };

	if (!slot->number) {
		MW_VEC_PUSH(&layout->arenas, (struct mw_arena_figures){ 0 });
		slot->number = layout->arenas.count;
	}
	tally->figures = &layout->arenas.items[slot->number - 1];
	tally->resident.count = 0;
	mw_dump_pages(walk->dump, range, MW_PAGES_RESIDENT, &tally->resident);
	if (!take_extent(tally, extent))
		mw_walk_damage(walk, range.end - range.start,
			       "the extent at %#" PRIx64
			       " is corrupt or missing, or was being changed",
			       range.start);
	else if (layout->own.count && layout->own.items[layout->own.count - 1].end == range.start)
		layout->own.items[layout->own.count - 1].end = range.end;
	else
		MW_VEC_PUSH(&layout->own, range);
}

/* A descriptor points to its extent's first block, and must not pass for that block's owner. */
static void own_descriptors(const struct mw_jemalloc *jemalloc)
{
	struct mw_map seen = { 0 };

	for (size_t i = 0; i < jemalloc->extents.count; i++) {
		uint64_t start =
			mw_align_down(jemalloc->extents.items[i].descriptor, METADATA_UNIT);

		if (!mw_map_put(&seen, start)->number++)
			MW_VEC_PUSH(&jemalloc->walk->layout->own,
				    (struct mw_range){ start, start + METADATA_UNIT });
	}
	mw_map_clear(&seen);
}

uint64_t mw_jemalloc_size(struct mw_heap_walk *walk)
{
	struct mw_jemalloc jemalloc = { .walk = walk };
	uint64_t bytes = 0;

	mw_jemalloc_find_extents(&jemalloc);
	for (size_t i = 0; i < jemalloc.extents.count; i++)
		if (jemalloc.extents.items[i].state < MW_EXTENT_RETAINED)
			bytes += jemalloc.extents.items[i].end - jemalloc.extents.items[i].start;
	MW_VEC_FREE(&jemalloc.extents);
	return bytes;
}

void mw_jemalloc_walk(struct mw_heap_walk *walk)
{
	struct mw_jemalloc jemalloc = { .walk = walk };
	struct tally tally = { .jemalloc = &jemalloc };

	mw_jemalloc_find_extents(&jemalloc);
	walk->layout->is_walked = jemalloc.extents.count != 0;
	if (jemalloc.unsound_count)
		mw_walk_damage(walk, 0,
			       "%" PRIu64
			       " entries of its table of pages are corrupt, or were being changed",
			       jemalloc.unsound_count);
	if (jemalloc.extents.count)
		mw_jemalloc_find_cached(&jemalloc);
	tally.quantum_shift = find_quantum_shift(&jemalloc);
	for (size_t i = 0;
	     i < jemalloc.extents.count &&
	     (i % EXTENTS_PER_REPORT || mw_walk_go_on(walk, i, jemalloc.extents.count));
	     i++)
		walk_extent(&tally, &jemalloc.extents.items[i]);
	own_descriptors(&jemalloc);
	mw_map_clear(&tally.arena_numbers);
	MW_VEC_FREE(&tally.resident);
	mw_map_clear(&jemalloc.cached);
	MW_VEC_FREE(&jemalloc.extents);
}

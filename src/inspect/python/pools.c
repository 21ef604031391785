/* pymalloc's pools, found by their headers: the table of arenas has no name in a stripped file. */
#include <string.h>

#include "core/event.h"
#include "inspect/python/state.h"
#include "util/scoped.h"

#define OLD_POOL_BYTES (UINT64_C(4) << 10) /* Up to 3.9. */
#define POOL_BYTES (UINT64_C(16) << 10)
#define CLASS_BYTES 16
#define CLASS_COUNT 32
#define WINDOW_BYTES (UINT64_C(256) << 10)

struct pool_header {
	uint32_t used_count, padding;
	uint64_t free_block, next_pool, previous_pool;
	uint32_t arena_index, size_class, next_offset, max_next_offset;
};

/* Makes new lists, in which the pools stand in their places among what malloc has. */
struct merge {
	const struct mw_dump *dump;
	uint64_t pool_bytes, pooled_bytes;
	const struct mw_block_set *old_blocks;
	const mw_ranges *old_ranges;
	uint32_t blocks_taken;
	size_t ranges_taken;
	struct mw_block_set blocks;
	mw_ranges ranges;
	uint8_t *window;
};

static void take_old_below(struct merge *merge, uint64_t addr)
{
	const struct mw_block_set *old = merge->old_blocks;

	for (; merge->blocks_taken < mw_block_set_count(old) &&
	       mw_block_addr(old, merge->blocks_taken) < addr;
	     merge->blocks_taken++)
		mw_block_set_add(&merge->blocks, mw_block_addr(old, merge->blocks_taken),
				 mw_block_size(old, merge->blocks_taken));
	for (; merge->ranges_taken < merge->old_ranges->count &&
	       merge->old_ranges->items[merge->ranges_taken].start < addr;
	     merge->ranges_taken++)
		MW_VEC_PUSH(&merge->ranges, merge->old_ranges->items[merge->ranges_taken]);
}

/* Marks the free blocks. False unless the header and the free list agree in every way. */
static bool read_pool(const struct merge *merge, uint64_t addr, const uint8_t *pool,
		      struct pool_header *header, bool *is_free)
{
	memcpy(header, pool, sizeof(*header));

	uint64_t size = (header->size_class + UINT64_C(1)) * CLASS_BYTES;

	if (header->size_class >= CLASS_COUNT ||
	    header->max_next_offset != merge->pool_bytes - size ||
	    header->next_offset <= sizeof(*header) || header->next_offset > merge->pool_bytes ||
	    (header->next_offset - sizeof(*header)) % size)
		return false;

	uint64_t carved = (header->next_offset - sizeof(*header)) / size, used = carved;

	memset(is_free, 0, carved);
	for (uint64_t link = header->free_block; link; used--) {
		uint64_t offset = link - addr - sizeof(*header);

		if (offset % size || offset / size >= carved || is_free[offset / size])
			return false;
		is_free[offset / size] = true;
		link = mw_python_word(pool, (unsigned)(link - addr));
	}
	/* A thread may have stopped between changing the count and the list. */
	return used + 2 >= header->used_count && used <= header->used_count + UINT64_C(2);
}

static void try_pool(struct merge *merge, uint64_t addr, const uint8_t *pool)
{
	struct pool_header header;
	bool is_free[POOL_BYTES / CLASS_BYTES];
	struct mw_range range = { addr, addr + merge->pool_bytes };

	if (!read_pool(merge, addr, pool, &header, is_free))
		return;
	take_old_below(merge, addr);
	if (merge->ranges.count && merge->ranges.items[merge->ranges.count - 1].end == addr)
		merge->ranges.items[merge->ranges.count - 1].end = range.end;
	else
		MW_VEC_PUSH(&merge->ranges, range);

	uint64_t size = (header.size_class + UINT64_C(1)) * CLASS_BYTES;

	for (size_t i = 0; sizeof(header) + i * size < header.next_offset; i++) {
		if (!is_free[i] &&
		    mw_block_set_add(&merge->blocks, addr + sizeof(header) + i * size, size))
			merge->pooled_bytes += size;
	}
}

/* The range is not malloc's. A pool's first page has data, if it has ever been used. */
static bool search_range(struct merge *merge, struct mw_range range, struct mw_progress *progress)
{
	uint64_t mask = merge->pool_bytes - 1, last_end = range.end & ~mask;
	mw_ranges runs = { 0 };
	bool goes_on = true;

	mw_dump_pages(merge->dump, range, MW_PAGES_WITH_DATA, &runs);
	for (size_t i = 0; i < runs.count; i++) {
		uint64_t end = MW_MIN((runs.items[i].end + mask) & ~mask, last_end);

		for (uint64_t at = (runs.items[i].start + mask) & ~mask; goes_on && at < end;
		     at += WINDOW_BYTES) {
			struct mw_range window = { at, MW_MIN(at + WINDOW_BYTES, end) };

			mw_dump_read(merge->dump, window, merge->window);
			for (uint64_t pool = at; pool < window.end; pool += merge->pool_bytes)
				try_pool(merge, pool, merge->window + (pool - at));
			goes_on = mw_progress_go_on(progress, "finding Python's objects",
						    at - range.start, range.end - range.start);
		}
	}
	MW_VEC_FREE(&runs);
	return goes_on;
}

static bool search_mapping(struct merge *merge, const struct mw_vma *vma,
			   struct mw_progress *progress)
{
	const mw_ranges *own = merge->old_ranges;
	uint64_t at = vma->start;

	for (size_t i = MW_FIRST_ABOVE(own->items, own->count, end, at); at < vma->end; i++) {
		uint64_t end = i < own->count ? MW_MIN(own->items[i].start, vma->end) : vma->end;

		if (at < end && !search_range(merge, (struct mw_range){ at, end }, progress))
			return false;
		at = i < own->count ? own->items[i].end : vma->end;
	}
	return true;
}

bool mw_python_heap_add_pools(struct mw_python_heap *heap, struct mw_block_set *blocks,
			      mw_ranges *not_roots, struct mw_progress *progress,
			      uint64_t *pooled_bytes)
{
	const struct mw_maps *maps = &heap->dump->maps;
	MW_FREED uint8_t *window = mw_alloc(WINDOW_BYTES, 1);
	struct merge merge = {
		.dump = heap->dump,
		.pool_bytes =
			heap->python.layout.minor == MW_PYTHON_3_9 ? OLD_POOL_BYTES : POOL_BYTES,
		.old_blocks = blocks,
		.old_ranges = not_roots,
		.window = window,
	};
	bool goes_on = true;

	for (size_t i = 0; goes_on && i < maps->vmas.count; i++) {
		const struct mw_vma *vma = &maps->vmas.items[i];

		if ((vma->flags & (MW_F_WRITE | MW_F_SHARED)) == MW_F_WRITE && vma->name[0] != '/')
			goes_on = search_mapping(&merge, vma, progress);
	}
	take_old_below(&merge, UINT64_MAX);
	mw_block_set_release(blocks);
	MW_VEC_FREE(not_roots);
	*blocks = merge.blocks;
	*not_roots = merge.ranges;
	*pooled_bytes = merge.pooled_bytes;
	heap->blocks = blocks;
	heap->traits = mw_alloc(mw_block_set_count(blocks), sizeof(*heap->traits));
	heap->is_barrier = mw_alloc(mw_block_set_count(blocks), sizeof(*heap->is_barrier));
	return goes_on;
}

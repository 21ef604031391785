#include "heap/leaks_heap.h"

#include "core/core.h"
#include "inspect/allocators/layout.h"
#include "inspect/roots/ranges.h"

#define LEAST_CLASS_BYTES 16
#define CLASSES_PER_DOUBLING 4

struct reader {
	struct mw_leak_heap *heap;
	size_t next;        /* Of the logged blocks. */
	mw_ranges unwalked; /* The logged blocks that are in no chunk of the walk. */
};

static void add(struct mw_leak_heap *heap, uint64_t addr, uint64_t size_bytes, uint32_t logged)
{
	if (mw_block_set_add(&heap->set, addr, size_bytes))
		MW_VEC_PUSH(&heap->logged_of, logged);
}

/* A program may use all that malloc_usable_size gives. These are jemalloc's and mimalloc's sizes.
 */
static uint64_t class_bytes(uint64_t size_bytes)
{
	const uint64_t doubling = UINT64_C(1) << (63 - __builtin_clzll((size_bytes - 1) | 1));
	const uint64_t step = MW_MAX(doubling / CLASSES_PER_DOUBLING, LEAST_CLASS_BYTES);

	return size_bytes <= LEAST_CLASS_BYTES / 2 ? size_bytes
						   : (size_bytes + step - 1) / step * step;
}

/* The next logged block, which reaches neither past the limit nor into the one after it. */
static struct mw_range add_logged(struct reader *reader, uint64_t size_bytes, uint64_t limit)
{
	const mw_block_index *logged = &reader->heap->logged;
	const uint64_t addr = logged->items[reader->next].addr;

	if (reader->next + 1 < logged->count)
		limit = MW_MIN(limit, logged->items[reader->next + 1].addr);
	size_bytes = MW_MIN(size_bytes, limit - addr);
	add(reader->heap, addr, size_bytes, (uint32_t)reader->next++);
	return (struct mw_range){ addr, addr + size_bytes };
}

static const struct mw_block *next_below(const struct reader *reader, uint64_t limit)
{
	const mw_block_index *logged = &reader->heap->logged;

	return reader->next < logged->count && logged->items[reader->next].addr < limit
		       ? &logged->items[reader->next]
		       : NULL;
}

static void add_unwalked(struct reader *reader, uint64_t limit)
{
	for (const struct mw_block *block; (block = next_below(reader, limit));) {
		const struct mw_range range =
			add_logged(reader, class_bytes(block->size_bytes), limit);

		/* What lies beyond the request may as well be another's, so it stays a root too. */
		MW_VEC_PUSH(
			&reader->unwalked,
			(struct mw_range){ range.start,
					   MW_MIN(range.end, range.start + block->size_bytes) });
	}
}

/* A logged block may start inside a chunk, if a wrapper has put a header before it. */
static void add_chunk(void *context, uint64_t addr, uint64_t size_bytes)
{
	struct reader *reader = context;
	const uint64_t end = addr + size_bytes;

	add_unwalked(reader, addr);

	const struct mw_block *first = next_below(reader, end);

	if (!first || first->addr > addr)
		add(reader->heap, addr, (first ? first->addr : end) - addr, MW_NOT_LOGGED);
	while (next_below(reader, end))
		add_logged(reader, size_bytes, end);
}

static bool is_anonymous(const struct mw_feed *feed, const struct mw_dump *dump,
			 const struct mw_region *region)
{
	const struct mw_vma *vmas = dump->maps.vmas.items;
	const size_t next = MW_FIRST_ABOVE(vmas, dump->maps.vmas.count, start, region->start);

	return next && !vmas[next - 1].inode && !mw_stacks_label(feed->stacks, region->stack);
}

/* The code that called mmap or sbrk; 0 if the stack does not tell. */
static mw_frame_id mapper_of(const struct mw_stacks *stacks, const struct mw_region *region)
{
	const struct mw_stack *stack = mw_stacks_get(stacks, region->stack);
	const uint32_t wrappers = region->flags & MW_F_BRK ? 2 : 1;

	return stack->depth > wrappers ? stack->frames[wrappers] : 0;
}

/*
 * Where every block in use was logged, all else in the mappings that hold them is free, or the
 * allocator's. So is what the same code has mapped, unless a runtime maps other things with it too.
 */
static void add_mappings(const struct mw_leak_scan *scan, const mw_ranges *blocks, mw_ranges *own)
{
	const struct mw_feed *feed = scan->feed;
	struct mw_map mappers = { 0 };
	struct mw_region region = { 0 };

	for (size_t i = 0; i < blocks->count; i++) {
		const uint64_t addr = blocks->items[i].start;

		if (addr < region.end ||
		    !mw_core_region(feed->core, scan->dump->pid, addr, &region) ||
		    region.start > addr || !is_anonymous(feed, scan->dump, &region))
			continue;
		MW_VEC_PUSH(own, (struct mw_range){ region.start, region.end });
		if (!scan->has_objects && mapper_of(feed->stacks, &region))
			mw_map_put(&mappers, mapper_of(feed->stacks, &region));
	}
	for (uint64_t addr = 0;
	     mappers.count && mw_core_region(feed->core, scan->dump->pid, addr, &region);
	     addr = region.end)
		if (mw_map_find(&mappers, mapper_of(feed->stacks, &region)) &&
		    is_anonymous(feed, scan->dump, &region))
			MW_VEC_PUSH(own, (struct mw_range){ region.start, region.end });
	mw_map_clear(&mappers);
}

static void append(mw_ranges *ranges, const mw_ranges *more)
{
	for (size_t i = 0; i < more->count; i++)
		MW_VEC_PUSH(ranges, more->items[i]);
}

static void drop_event(struct mw_sink *sink, const struct mw_event *event)
{
	(void)sink, (void)event;
}

void mw_leak_heap_read(const struct mw_leak_scan *scan, struct mw_leak_heap *heap)
{
	const pid_t pid = scan->dump->pid;
	const bool has_all = mw_blocks_coverage(scan->blocks, 0, pid, MW_HEAP) == MW_BLOCKS_ALL;
	/* A thread that is killed inside malloc leaves its heap in a state that is no news. */
	struct mw_sink nowhere = { drop_event };
	struct mw_feed quiet = *scan->feed;
	struct reader reader = { .heap = heap };
	struct mw_heap_layout layout = { 0 };

	*heap = (struct mw_leak_heap){ .logged = mw_block_index_of(scan->blocks, 0, pid, MW_HEAP) };
	quiet.sink = &nowhere;
	mw_heap_layout_read(scan->dump, &quiet, NULL, add_chunk, &reader, &layout);
	add_unwalked(&reader, UINT64_MAX);
	mw_block_set_index(&heap->set);

	const bool knows_free = layout.is_walked && (has_all || !layout.is_partial);
	const bool knows_mappings = has_all && layout.allocator;

	if (knows_free)
		append(&heap->not_roots, &layout.own);
	if (knows_mappings)
		add_mappings(scan, &reader.unwalked, &heap->not_roots);
	append(&heap->not_roots, &reader.unwalked);
	mw_ranges_normalise(&heap->not_roots);
	heap->has_free_roots = !knows_mappings && (!knows_free || reader.unwalked.count);
	MW_VEC_FREE(&reader.unwalked);
	mw_heap_layout_release(&layout);
}

void mw_leak_heap_release(struct mw_leak_heap *heap)
{
	MW_VEC_FREE(&heap->logged);
	mw_block_set_release(&heap->set);
	MW_VEC_FREE(&heap->logged_of);
	MW_VEC_FREE(&heap->not_roots);
}

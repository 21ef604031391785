#include "heap/leaks_heap.h"

#include <string.h>

#include "heap/leaks_mappings.h"
#include "heap/leaks_musl.h"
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

static void add_musl_slot(void *context, uint64_t addr, uint64_t size_bytes)
{
	struct reader *reader = context;

	add_chunk(reader, addr, size_bytes);
	MW_VEC_PUSH(&reader->heap->not_roots, (struct mw_range){ addr, addr + size_bytes });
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
	const bool has_all = scan->is_from_start &&
			     mw_blocks_coverage(scan->blocks, 0, pid, MW_HEAP) == MW_BLOCKS_ALL;
	/* A thread that is killed inside malloc leaves its heap in a state that is no news. */
	struct mw_sink nowhere = { drop_event };
	struct mw_feed quiet = *scan->feed;
	struct reader reader = { .heap = heap };
	struct mw_heap_layout layout = { 0 };

	*heap = (struct mw_leak_heap){ .logged = mw_block_index_of(scan->blocks, 0, pid, MW_HEAP) };
	quiet.sink = &nowhere;
	mw_heap_layout_read(scan->dump, &quiet, NULL, add_chunk, &reader, &layout);
	if (has_all && layout.allocator && !strcmp(layout.allocator, "musl"))
		mw_leak_musl_visit_unlogged(scan->dump, &heap->logged, add_musl_slot, &reader);
	add_unwalked(&reader, UINT64_MAX);
	mw_block_set_index(&heap->set);

	const bool knows_free = layout.is_walked && (has_all || !layout.is_partial);
	const bool knows_mappings = has_all && layout.allocator &&
				    mw_leak_mappings_find(scan, &reader.unwalked, &heap->not_roots);

	if (knows_free)
		append(&heap->not_roots, &layout.own);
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

/* Finds where each arena's chunks lie. */
#include <inttypes.h>

#include "inspect/allocators/glibc/chunks.h"
#include "util/map.h"

/* A heap is aligned to its greatest size: 64 MiB, or in 2.35 to 2.41 four huge pages. */
#define USUAL_HEAP_ALIGNMENT (UINT64_C(64) << 20)
#define MIN_HEAP_ALIGNMENT (UINT64_C(256) << 10)
#define MAX_HEAP_ALIGNMENT (UINT64_C(64) << 30)

enum {
	/* How many places that only look like the start of a segment are tried. */
	MAX_FALSE_STARTS = 256,
	MAX_HEAP_HEADER_BYTES = 64,
};

struct heap_header {
	uint64_t arena, previous, size, writable_size;
};

struct mw_glibc_segment *mw_glibc_segment_at(const struct mw_glibc *glibc, uint64_t addr)
{
	size_t index = MW_FIRST_ABOVE(glibc->segments.items, glibc->segments.count, end, addr);

	return index < glibc->segments.count && glibc->segments.items[index].start <= addr
		       ? &glibc->segments.items[index]
		       : NULL;
}

void mw_glibc_order_segments(struct mw_glibc *glibc)
{
	struct mw_glibc_segment *items = glibc->segments.items;
	size_t kept = 0;

	MW_SORT_BY_ADDRESS(&glibc->segments);
	for (size_t i = 0; i < glibc->segments.count; i++)
		if (kept && items[i].start < items[kept - 1].end)
			mw_walk_damage(glibc->walk, 0, "two heaps overlap at %#" PRIx64,
				       items[i].start);
		else
			items[kept++] = items[i];
	glibc->segments.count = kept;
}

void mw_glibc_unclaimed(const struct mw_glibc *glibc, mw_ranges *ranges)
{
	const struct mw_maps *maps = &glibc->walk->dump->maps;
	const struct mw_glibc_segment *segments = glibc->segments.items;

	for (size_t i = 0; i < maps->vmas.count; i++) {
		const struct mw_vma *vma = &maps->vmas.items[i];
		uint64_t start = vma->start;

		if (!mw_vma_may_be_heap(vma))
			continue;
		for (size_t at = MW_FIRST_ABOVE(segments, glibc->segments.count, end, start);
		     at < glibc->segments.count && segments[at].start < vma->end; at++) {
			if (segments[at].start > start)
				MW_VEC_PUSH(ranges, (struct mw_range){ start, segments[at].start });
			start = segments[at].end;
		}
		if (start < vma->end)
			MW_VEC_PUSH(ranges, (struct mw_range){ start, vma->end });
	}
}

static bool read_heap(struct mw_glibc *glibc, size_t arena, uint64_t addr, struct heap_header *heap)
{
	return addr % MIN_HEAP_ALIGNMENT == 0 &&
	       mw_walk_peek(glibc->walk, addr, heap, sizeof(*heap)) &&
	       heap->arena == glibc->arenas.items[arena].addr &&
	       heap->size % glibc->walk->dump->page_bytes == 0 &&
	       heap->size <= MAX_HEAP_ALIGNMENT &&
	       mw_walk_is_mapped(glibc->walk, (struct mw_range){ addr, addr + heap->size });
}

static uint64_t heap_of_top(struct mw_glibc *glibc, size_t arena)
{
	uint64_t top = glibc->arenas.items[arena].top;
	uint64_t addr = mw_align_down(top, USUAL_HEAP_ALIGNMENT);
	struct heap_header heap;

	for (uint64_t unit = MIN_HEAP_ALIGNMENT; unit <= 2 * MAX_HEAP_ALIGNMENT; unit *= 2) {
		if (read_heap(glibc, arena, addr, &heap) && top - addr < heap.size)
			return addr;
		addr = mw_align_down(top, unit);
	}
	return 0;
}

/* Each heap points to the one before it. The arena follows the header of the first. */
static void add_heaps(struct mw_glibc *glibc, size_t index)
{
	const struct mw_glibc_arena *arena = &glibc->arenas.items[index];
	uint64_t header_bytes = arena->addr % MIN_HEAP_ALIGNMENT;
	uint64_t oldest = arena->addr - header_bytes;
	uint64_t addr = heap_of_top(glibc, index);
	uint64_t found_bytes = 0;
	struct mw_map seen = { 0 };
	struct heap_header heap;

	while (header_bytes <= MAX_HEAP_HEADER_BYTES && header_bytes % MW_CHUNK_HEADER_BYTES == 0 &&
	       !mw_map_find(&seen, addr) && read_heap(glibc, index, addr, &heap)) {
		uint64_t first = addr + header_bytes;

		if (addr == oldest)
			first = mw_align_up(first + mw_glibc_arena_bytes(glibc),
					    MW_CHUNK_HEADER_BYTES);
		MW_VEC_PUSH(&glibc->segments,
			    (struct mw_glibc_segment){ addr, addr + heap.size, first,
						       .arena = index, .age = seen.count });
		mw_map_put(&seen, addr);
		found_bytes += heap.size;
		addr = heap.previous;
	}
	if (!mw_map_find(&seen, oldest))
		mw_walk_damage(
			glibc->walk, arena->system_bytes - MW_MIN(found_bytes, arena->system_bytes),
			"the heaps of the arena at %#" PRIx64 " cannot all be found", arena->addr);
	mw_map_clear(&seen);
}

/* Where the main arena's top chunk ends, or 0. */
static uint64_t end_of_top(struct mw_glibc *glibc)
{
	uint64_t top = glibc->arenas.items[0].top;
	struct mw_chunk_header header;

	if (!mw_walk_peek(glibc->walk, top, &header, sizeof(header)))
		return 0;

	uint64_t end = top + mw_chunk_bytes(header);

	return end % glibc->walk->dump->page_bytes == 0 &&
			       mw_walk_is_mapped(glibc->walk, (struct mw_range){ top, end })
		       ? end
		       : 0;
}

/* Follows chunks from the start of the range. Returns where they end soundly, or 0. */
static uint64_t try_segment(struct mw_glibc *glibc, struct mw_range range)
{
	struct mw_glibc_segment segment = { range.start, range.end, .first_chunk = range.start };
	struct mw_chunks chunks = mw_chunks_of(glibc, &segment);

	while (mw_chunks_next(&chunks))
		continue;
	switch (mw_chunks_finish(&chunks)) {
	case MW_CHUNKS_AT_TOP:
		return MW_MIN(end_of_top(glibc), range.end);
	case MW_CHUNKS_AT_FENCEPOST:
		return chunks.addr;
	case MW_CHUNKS_DAMAGED:
		break;
	}
	return 0;
}

struct search {
	uint64_t step_bytes;
	uint64_t wanted_bytes; /* What is not found yet. */
	unsigned false_starts;
};

static bool goes_on(struct mw_glibc *glibc, const struct search *search)
{
	return search->wanted_bytes && search->false_starts < MAX_FALSE_STARTS &&
	       mw_walk_go_on(glibc->walk, 0, glibc->system_bytes);
}

/* A segment starts in fresh memory, with a chunk that has no other before it. */
static void search_range(struct mw_glibc *glibc, struct mw_range range, struct search *search)
{
	mw_ranges runs = { 0 };
	uint64_t addr = mw_align_up(range.start, search->step_bytes);

	mw_dump_pages(glibc->walk->dump, range, MW_PAGES_WITH_DATA, &runs);
	for (size_t i = 0; i < runs.count; i++)
		for (addr = MW_MAX(addr, mw_align_up(runs.items[i].start, search->step_bytes));
		     addr < runs.items[i].end && goes_on(glibc, search);) {
			struct mw_chunk_header header;
			uint64_t end = 0;

			if (mw_walk_peek(glibc->walk, addr, &header, sizeof(header)) &&
			    !header.prev_size && header.size > MW_CHUNK_MIN_BYTES &&
			    header.size % MW_CHUNK_HEADER_BYTES == MW_CHUNK_PREV_IN_USE &&
			    mw_chunk_bytes(header) <= range.end - addr) {
				end = try_segment(glibc, (struct mw_range){ addr, range.end });
				search->false_starts += end <= addr;
			}
			if (end <= addr) {
				addr += search->step_bytes;
				continue;
			}
			MW_VEC_PUSH(&glibc->segments,
				    (struct mw_glibc_segment){ addr, end, .first_chunk = addr });
			search->wanted_bytes -= MW_MIN(end - addr, search->wanted_bytes);
			addr = end;
		}
	MW_VEC_FREE(&runs);
}

void mw_glibc_find_beyond_gap(struct mw_glibc *glibc, struct mw_range rest)
{
	struct search search = { MW_CHUNK_HEADER_BYTES, rest.end - rest.start, 0 };

	search_range(glibc, rest, &search);
}

/* Once brk has failed, or with huge pages, the main arena maps pieces and keeps no list of them. */
static void add_scattered(struct mw_glibc *glibc)
{
	const struct mw_glibc_arena *arena = &glibc->arenas.items[0];
	const struct mw_vma *first = mw_walk_vma(glibc->walk, glibc->sbrk_base);
	uint64_t page_bytes = glibc->walk->dump->page_bytes;
	struct search search = { MW_CHUNK_HEADER_BYTES, arena->system_bytes, 0 };
	mw_ranges ranges = { 0 };
	size_t count = glibc->segments.count;

	/* What others took with sbrk lies between the first pieces, and counts as the arena's. */
	if (first)
		search_range(glibc, (struct mw_range){ glibc->sbrk_base, first->end }, &search);
	for (size_t i = count + 1; i < glibc->segments.count; i++)
		search.wanted_bytes -=
			MW_MIN(search.wanted_bytes,
			       glibc->segments.items[i].start - glibc->segments.items[i - 1].end);
	search.false_starts = 0;
	mw_glibc_order_segments(glibc);
	mw_glibc_unclaimed(glibc, &ranges);
	search.step_bytes = page_bytes;
	for (size_t i = 0; i < ranges.count; i++) {
		struct mw_range range = ranges.items[i];

		while (i + 1 < ranges.count && ranges.items[i + 1].start == range.end)
			range.end = ranges.items[++i].end;
		search_range(glibc, range, &search);
	}
	if (search.wanted_bytes >= page_bytes)
		mw_walk_damage(glibc->walk, search.wanted_bytes,
			       "the main arena is in pieces, which cannot all be found");
	MW_VEC_FREE(&ranges);
}

/* What others have taken with sbrk is within the range, and counts as the arena's. */
static void add_contiguous(struct mw_glibc *glibc)
{
	const struct mw_glibc_arena *arena = &glibc->arenas.items[0];
	uint64_t end = end_of_top(glibc);
	uint64_t start = glibc->sbrk_base ? glibc->sbrk_base : end - arena->system_bytes;
	const struct mw_vma *last = mw_walk_vma(glibc->walk, arena->top);

	if (!end && last)
		end = MW_MIN(last->end, start + arena->system_bytes);
	start = mw_align_up(start, MW_CHUNK_HEADER_BYTES);
	if (mw_walk_is_mapped(glibc->walk, (struct mw_range){ start, end }))
		MW_VEC_PUSH(&glibc->segments,
			    (struct mw_glibc_segment){ start, end, .first_chunk = start });
	else
		mw_walk_damage(glibc->walk, arena->system_bytes,
			       "the main arena's heap is not where it says");
}

void mw_glibc_find_segments(struct mw_glibc *glibc)
{
	for (size_t i = 1; i < glibc->arenas.count; i++)
		add_heaps(glibc, i);
	if (!glibc->arenas.items[0].is_contiguous)
		add_scattered(glibc);
	else if (glibc->arenas.items[0].system_bytes)
		add_contiguous(glibc);
	mw_glibc_order_segments(glibc);
}

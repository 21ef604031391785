/* The walk itself: tells of each block, and adds up what is free between them. */
#include <inttypes.h>

#include "inspect/allocators/glibc/chunks.h"

enum {
	/* A block may use the first word of the next header. */
	OVERHEAD_BYTES = 8,
	/* malloc_trim keeps this much of a free chunk: its header and links. */
	KEPT_BYTES = 48,
};

struct tally {
	struct mw_glibc *glibc;
	struct mw_glibc_segment *segment;
	struct mw_arena_figures *figures;
	mw_ranges resident;
	uint64_t free_start;   /* Of the free chunks since the last block; or 0. */
	uint64_t merged_start; /* The same, of those that malloc_trim would merge: not tcaches'. */
};

static uint64_t resident_bytes(const struct tally *tally, uint64_t start, uint64_t end)
{
	return mw_runs_overlap(&tally->resident, (struct mw_range){ start, end });
}

/* malloc_trim discards the whole pages inside each free chunk. */
static void end_merged(struct tally *tally, uint64_t end)
{
	uint64_t page_bytes = tally->glibc->walk->dump->page_bytes;

	if (tally->merged_start)
		tally->figures->trimmable_bytes += resident_bytes(
			tally, mw_align_up(tally->merged_start + KEPT_BYTES, page_bytes),
			mw_align_down(end, page_bytes));
	tally->merged_start = 0;
}

/* Returns how much of the free chunks that end there is resident. */
static uint64_t end_free(struct tally *tally, uint64_t end)
{
	if (!tally->free_start)
		return 0;

	uint64_t bytes = resident_bytes(tally, tally->free_start, end);

	end_merged(tally, end);
	tally->figures->free_bytes += end - tally->free_start;
	tally->figures->free_resident_bytes += bytes;
	tally->free_start = 0;
	return bytes;
}

/* A heap shrinks only from its end, so free chunks are pinned by the block that follows them. */
static void take_block(struct tally *tally, uint64_t chunk, uint64_t chunk_bytes)
{
	struct mw_heap_walk *walk = tally->glibc->walk;
	uint64_t block = chunk + MW_CHUNK_HEADER_BYTES;
	uint64_t pinned_bytes = end_free(tally, chunk);

	if (pinned_bytes)
		MW_VEC_PUSH(&walk->layout->pins, (struct mw_pin){ block, pinned_bytes });
	if (!tally->segment->first_block)
		tally->segment->first_block = block;
	tally->figures->in_use_bytes += chunk_bytes - OVERHEAD_BYTES;
	tally->figures->count++;
	if (walk->visit)
		walk->visit(walk->context, block, chunk_bytes - OVERHEAD_BYTES);
}

static void take_free(struct tally *tally, uint64_t chunk, bool is_in_tcache)
{
	if (!tally->free_start)
		tally->free_start = chunk;
	if (is_in_tcache)
		end_merged(tally, chunk);
	else if (!tally->merged_start)
		tally->merged_start = chunk;
}

/* malloc_trim shortens only the top that ends at the break, and leaves those of thread arenas. */
static void take_top(struct tally *tally, uint64_t top)
{
	take_free(tally, top, false);
	if (tally->segment->arena || !tally->glibc->arenas.items[0].is_contiguous)
		tally->merged_start = 0;
	tally->glibc->walk->layout->top_bytes += end_free(tally, tally->segment->end);
}

/*
 * Returns where the walk can go on: at the next chunk that a bin vouches for, or the segment's end.
 * A header that only looks right may be a stale one, inside a live block.
 */
static uint64_t skip_damage(const struct tally *tally, const struct mw_chunks *chunks)
{
	const struct mw_glibc_segment *segment = tally->segment;
	const char *cause = "is corrupt, or was being changed";
	uint64_t next = mw_glibc_binned_after(tally->glibc, segment->arena, chunks->addr);

	if (!next || next > segment->end)
		next = segment->end;
	if (chunks->limit < segment->end)
		cause = "is followed by memory that cannot be read";
	else if (tally->glibc->arenas.items[segment->arena].is_locked)
		cause = "was being changed by a thread inside malloc";
	mw_walk_damage(tally->glibc->walk, next - chunks->addr, "the chunk at %#" PRIx64 " %s",
		       chunks->addr, cause);
	return next;
}

/* Leaves chunks->addr as far as it got. */
static enum mw_chunks_end walk_chunks(struct tally *tally, struct mw_chunks *chunks)
{
	while (mw_chunks_next(chunks)) {
		enum mw_chunk_state state = chunks->is_free
						    ? MW_CHUNK_FREE
						    : mw_glibc_cached(tally->segment, chunks->addr);

		if (state == MW_CHUNK_IN_USE)
			take_block(tally, chunks->addr, chunks->bytes);
		else
			take_free(tally, chunks->addr, state == MW_CHUNK_IN_TCACHE);
		if (state == MW_CHUNK_IN_TCACHE)
			tally->glibc->walk->layout->cached_bytes += chunks->bytes;
	}

	uint64_t last = chunks->addr;
	enum mw_chunks_end how = mw_chunks_finish(chunks);

	if (how == MW_CHUNKS_AT_TOP) {
		take_top(tally, last);
		chunks->addr = tally->segment->end;
	} else if (how == MW_CHUNKS_AT_FENCEPOST) {
		tally->segment->trailing_bytes = end_free(tally, last);
	} else {
		end_free(tally, last);
	}
	return how;
}

/* Returns where fenceposts ended it early, or 0. */
static uint64_t walk_segment(struct mw_glibc *glibc, struct mw_glibc_segment *segment)
{
	struct mw_heap_layout *layout = glibc->walk->layout;
	struct tally tally = { glibc, segment, .figures = &layout->arenas.items[segment->arena] };
	struct mw_glibc_segment rest = *segment;
	uint64_t gap = 0;

	mw_dump_pages(glibc->walk->dump, (struct mw_range){ segment->start, segment->end },
		      MW_PAGES_RESIDENT, &tally.resident);
	while (rest.first_chunk < rest.end && !glibc->walk->is_interrupted) {
		struct mw_chunks chunks = mw_chunks_of(glibc, &rest);
		enum mw_chunks_end how = walk_chunks(&tally, &chunks);

		if (chunks.addr > rest.start)
			MW_VEC_PUSH(&layout->own, (struct mw_range){ rest.start, chunks.addr });
		if (how != MW_CHUNKS_DAMAGED) {
			gap = chunks.addr < segment->end ? chunks.addr : 0;
			break;
		}
		rest.start = rest.first_chunk = skip_damage(&tally, &chunks);
	}
	MW_VEC_FREE(&tally.resident);
	return gap;
}

/* The pieces of the main heap share its marks of cached chunks. */
static void walk_beyond_gap(struct mw_glibc *glibc, size_t index, uint64_t gap)
{
	struct mw_glibc_segment whole = glibc->segments.items[index];
	size_t count = glibc->segments.count;
	uint64_t reached = gap;

	if (!whole.arena)
		mw_glibc_find_beyond_gap(glibc, (struct mw_range){ gap, whole.end });
	for (size_t i = count; i < glibc->segments.count; i++) {
		struct mw_glibc_segment *piece = &glibc->segments.items[i];

		piece->cached = whole.cached;
		piece->cached_base = whole.cached_base;
		walk_segment(glibc, piece);
		reached = piece->end;
	}
	glibc->segments.count = count;
	if (reached < whole.end)
		mw_walk_damage(glibc->walk, whole.end - reached,
			       "no chunks can be found after %#" PRIx64, reached);
}

static void take_mapped(struct mw_heap_walk *walk, const struct mw_glibc_segment *segment)
{
	walk->layout->mapped.in_use_bytes += segment->mapped_block_bytes;
	walk->layout->mapped.count++;
	MW_VEC_PUSH(&walk->layout->own, (struct mw_range){ segment->start, segment->end });
	if (walk->visit)
		walk->visit(walk->context, segment->first_chunk + MW_CHUNK_HEADER_BYTES,
			    segment->mapped_block_bytes);
}

static int by_arena_and_age(const void *left, const void *right)
{
	const struct mw_glibc_segment *one = left;
	const struct mw_glibc_segment *other = right;

	if (one->arena != other->arena)
		return one->arena < other->arena ? -1 : 1;
	return (one->age > other->age) - (one->age < other->age);
}

/* An arena unmaps only its newest heap. So the end of an older is pinned by a block in a newer. */
static void pin_ends_of_heaps(struct mw_glibc *glibc)
{
	struct mw_heap_layout *layout = glibc->walk->layout;
	uint64_t block = 0;

	if (glibc->segments.count)
		qsort(glibc->segments.items, glibc->segments.count, sizeof(struct mw_glibc_segment),
		      by_arena_and_age);
	for (size_t i = 0; i < glibc->segments.count; i++) {
		const struct mw_glibc_segment *segment = &glibc->segments.items[i];

		if (!segment->age)
			block = 0;
		if (block && segment->trailing_bytes)
			MW_VEC_PUSH(&layout->pins,
				    (struct mw_pin){ block, segment->trailing_bytes });
		if (segment->first_block)
			block = segment->first_block;
	}
}

static void release(struct mw_glibc *glibc)
{
	for (size_t i = 0; i < glibc->segments.count; i++)
		free(glibc->segments.items[i].cached);
	MW_VEC_FREE(&glibc->segments);
	for (size_t i = 0; i < glibc->arenas.count; i++)
		MW_VEC_FREE(&glibc->arenas.items[i].binned);
	MW_VEC_FREE(&glibc->arenas);
	free(glibc->window);
}

uint64_t mw_glibc_size(struct mw_heap_walk *walk)
{
	/* What is wrong with the heap is noted when it is walked. */
	struct mw_heap_layout unused = { 0 };
	struct mw_heap_walk quiet = { .dump = walk->dump, .layout = &unused };
	struct mw_glibc glibc = { .walk = &quiet };

	mw_glibc_find_arenas(&glibc);
	mw_walk_release(&quiet);
	release(&glibc);
	return glibc.system_bytes + glibc.mapped_bytes;
}

void mw_glibc_walk(struct mw_heap_walk *walk)
{
	struct mw_glibc glibc = { .walk = walk };

	if (!mw_glibc_find_arenas(&glibc))
		return;
	walk->layout->is_walked = true;
	for (size_t i = 0; i < glibc.arenas.count; i++)
		MW_VEC_PUSH(&walk->layout->arenas, (struct mw_arena_figures){ 0 });

	uint64_t main_arena = glibc.arenas.items[0].addr;

	MW_VEC_PUSH(&walk->layout->own,
		    (struct mw_range){ main_arena, main_arena + mw_glibc_arena_bytes(&glibc) });
	mw_glibc_find_segments(&glibc);
	mw_glibc_find_mapped(&glibc);
	mw_glibc_find_cached(&glibc);
	glibc.read_bytes = 0;
	for (size_t i = 0; i < glibc.segments.count && !walk->is_interrupted; i++) {
		if (glibc.segments.items[i].mapped_block_bytes) {
			take_mapped(walk, &glibc.segments.items[i]);
			continue;
		}

		uint64_t gap = walk_segment(&glibc, &glibc.segments.items[i]);

		if (gap)
			walk_beyond_gap(&glibc, i, gap);
	}
	pin_ends_of_heaps(&glibc);
	release(&glibc);
}

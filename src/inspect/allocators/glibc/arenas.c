/* Finds main_arena and malloc's parameters in libc's data by their shape, and the other arenas. */
#include <string.h>

#include "inspect/allocators/glibc/state.h"
#include "util/map.h"
#include "util/text.h"

#define WORD_BYTES sizeof(uint64_t)
#define MAX_DATA_BYTES (UINT64_C(64) << 20)

enum {
	BIN_COUNT = 127,
	FASTBIN_COUNT = 10,
	FASTBINS_OFFSET = 16,
	/* Where the bins are up to 2.42, and from 2.43, which has no fastbins. */
	BINS_AFTER_FASTBINS = 112,
	BINS_WITHOUT_FASTBINS = 24,
	NONCONTIGUOUS = 2,
	MAX_ARENAS = 65536,
	MAX_TCACHE_BINS = 76,
};

struct arena_head {
	uint32_t mutex, flags;
};

/* All versions end alike. */
struct arena_tail {
	uint64_t top, last_remainder;
	struct {
		uint64_t first, last;
	} bins[BIN_COUNT];
	uint32_t binmap[4];
	uint64_t next, next_free, attached_threads, system_mem, max_system_mem;
};

/* The end of struct malloc_par, likewise. */
struct parameters {
	int32_t hp_flags, n_mmaps, others[4]; /* As from 2.35 on. */

	uint64_t mmapped_mem, max_mmapped_mem, sbrk_base;
	uint64_t tcache_bins, tcache_max_bytes, tcache_count;
};

#define BINS_IN_TAIL offsetof(struct arena_tail, bins)
#define LAST_BIN_IN_TAIL offsetof(struct arena_tail, bins[BIN_COUNT - 1])

uint64_t mw_glibc_arena_bytes(const struct mw_glibc *glibc)
{
	return glibc->bins_offset - BINS_IN_TAIL + sizeof(struct arena_tail);
}

size_t mw_glibc_fastbin_count(const struct mw_glibc *glibc)
{
	return glibc->bins_offset == BINS_AFTER_FASTBINS ? FASTBIN_COUNT : 0;
}

uint64_t mw_glibc_fastbin(struct mw_glibc *glibc, size_t arena, size_t index)
{
	return mw_walk_word(glibc->walk,
			    glibc->arenas.items[arena].addr + FASTBINS_OFFSET + index * WORD_BYTES);
}

/* Each chunk must point back to the last, so no cycle is followed round. */
static void list_bin(struct mw_glibc *glibc, struct mw_glibc_arena *arena, uint64_t bin)
{
	struct {
		struct mw_chunk_header header;
		uint64_t next, previous;
	} chunk;
	uint64_t last = bin;

	for (uint64_t addr = mw_walk_word(glibc->walk, bin + MW_CHUNK_HEADER_BYTES);
	     addr != bin && addr % MW_CHUNK_HEADER_BYTES == 0 &&
	     mw_walk_peek(glibc->walk, addr, &chunk, sizeof(chunk)) && chunk.previous == last &&
	     mw_walk_go_on(glibc->walk, 0, glibc->system_bytes);
	     last = addr, addr = chunk.next)
		if (mw_walk_word(glibc->walk, addr + mw_chunk_bytes(chunk.header)) ==
		    mw_chunk_bytes(chunk.header))
			MW_VEC_PUSH(&arena->binned, (struct mw_binned_chunk){ addr });
}

uint64_t mw_glibc_binned_after(struct mw_glibc *glibc, size_t arena, uint64_t addr)
{
	struct mw_glibc_arena *one = &glibc->arenas.items[arena];

	if (!one->knows_binned) {
		for (uint64_t i = 0; i < BIN_COUNT; i++)
			list_bin(glibc, one,
				 one->addr + glibc->bins_offset + i * 2 * WORD_BYTES -
					 MW_CHUNK_HEADER_BYTES);
		MW_SORT_BY_ADDRESS(&one->binned);
		one->knows_binned = true;
	}

	size_t index = MW_FIRST_ABOVE(one->binned.items, one->binned.count, addr, addr);

	return index < one->binned.count ? one->binned.items[index].addr : 0;
}

/* An empty bin points to itself, taken as a chunk. No size belongs in the last. */
static bool read_tail(struct mw_heap_walk *walk, uint64_t addr, struct arena_tail *tail)
{
	uint64_t last_bin = addr + LAST_BIN_IN_TAIL - MW_CHUNK_HEADER_BYTES;

	if (!mw_walk_peek(walk, addr, tail, sizeof(*tail)) ||
	    tail->bins[BIN_COUNT - 1].first != last_bin ||
	    tail->bins[BIN_COUNT - 1].last != last_bin)
		return false;
	for (size_t i = 0; i < BIN_COUNT; i++)
		if (!tail->bins[i].first || !tail->bins[i].last)
			return false;
	return tail->top && tail->attached_threads < UINT32_MAX;
}

/* Adds it, and returns the next; 0 if it is no arena. */
static uint64_t add_arena(struct mw_glibc *glibc, uint64_t addr)
{
	struct arena_head head;
	struct arena_tail tail;

	if (!mw_walk_peek(glibc->walk, addr, &head, sizeof(head)) ||
	    !read_tail(glibc->walk, addr + glibc->bins_offset - BINS_IN_TAIL, &tail))
		return 0;
	MW_VEC_PUSH(&glibc->arenas,
		    (struct mw_glibc_arena){ addr, tail.top, tail.system_mem, head.mutex != 0,
					     .is_contiguous = !(head.flags & NONCONTIGUOUS) });
	glibc->system_bytes += tail.system_mem;
	return tail.next;
}

/* The next arena, which may be this one, is whole only under the right layout. */
static uint64_t find_bins_offset(struct mw_heap_walk *walk, uint64_t tail_addr)
{
	static const uint64_t offsets[] = { BINS_AFTER_FASTBINS, BINS_WITHOUT_FASTBINS };
	struct arena_tail tail;

	if (!read_tail(walk, tail_addr, &tail))
		return 0;

	uint64_t next = tail.next;

	for (size_t i = 0; i < MW_COUNT(offsets); i++)
		if (read_tail(walk, next + offsets[i] - BINS_IN_TAIL, &tail))
			return offsets[i];
	return 0;
}

static bool are_parameters(const struct mw_glibc *glibc, const struct parameters *found)
{
	const struct mw_vma *heap = mw_walk_vma(glibc->walk, found->sbrk_base);
	/* In 2.43 each mremap adds a header's size too much to them. */
	uint64_t unit = mw_glibc_fastbin_count(glibc) ? glibc->walk->dump->page_bytes
						      : MW_CHUNK_HEADER_BYTES;

	return found->tcache_bins && found->tcache_bins <= MAX_TCACHE_BINS &&
	       found->tcache_count <= UINT16_MAX && found->tcache_max_bytes <= UINT32_MAX &&
	       found->tcache_max_bytes >= (found->tcache_bins - 1) * MW_CHUNK_HEADER_BYTES &&
	       (found->tcache_max_bytes || found->tcache_count) &&
	       (found->mmapped_mem | found->max_mmapped_mem) % unit == 0 &&
	       (heap ? mw_vma_may_be_heap(heap) : !found->sbrk_base && found->max_mmapped_mem);
}

static void find_parameters(struct mw_glibc *glibc, const uint64_t *words, size_t count)
{
	struct parameters found;

	for (size_t i = 0; i + sizeof(found) / WORD_BYTES <= count; i++) {
		memcpy(&found, &words[i], sizeof(found));
		if (!found.tcache_bins || !are_parameters(glibc, &found) ||
		    !found.sbrk_base != !glibc->arenas.items[0].system_bytes)
			continue;
		glibc->has_parameters = true;
		glibc->sbrk_base = found.sbrk_base;
		glibc->mapped_bytes = found.mmapped_mem;
		glibc->mapped_count =
			mw_glibc_fastbin_count(glibc) ? UINT64_MAX : (uint32_t)found.n_mmaps;
		glibc->tcache_count = found.tcache_count;
		return;
	}
}

static void follow_ring(struct mw_glibc *glibc, uint64_t main_arena)
{
	struct mw_map seen = { 0 };
	uint64_t addr = main_arena;

	do {
		mw_map_put(&seen, addr);
		addr = add_arena(glibc, addr);
	} while (addr && !mw_map_find(&seen, addr) && seen.count < MAX_ARENAS);
	if (addr != main_arena)
		mw_walk_damage(glibc->walk, 0, "the list of arenas breaks off after %zu",
			       glibc->arenas.count);
	mw_map_clear(&seen);
}

static bool search_data(struct mw_glibc *glibc, const struct mw_vma *vma)
{
	size_t count = MW_MIN(vma->end - vma->start, MAX_DATA_BYTES) / WORD_BYTES;
	uint64_t *words = mw_resize(NULL, count + 1, WORD_BYTES);

	mw_dump_read(glibc->walk->dump,
		     (struct mw_range){ vma->start, vma->start + count * WORD_BYTES }, words);
	for (size_t i = 0; i < count && !glibc->arenas.count; i++) {
		uint64_t addr = vma->start + i * WORD_BYTES;

		if (words[i] != addr - MW_CHUNK_HEADER_BYTES)
			continue;
		glibc->bins_offset = find_bins_offset(glibc->walk, addr - LAST_BIN_IN_TAIL);
		if (glibc->bins_offset)
			follow_ring(glibc,
				    addr - LAST_BIN_IN_TAIL + BINS_IN_TAIL - glibc->bins_offset);
	}
	if (glibc->arenas.count)
		find_parameters(glibc, words, count);
	free(words);
	return glibc->arenas.count != 0;
}

bool mw_glibc_is_library(const char *path)
{
	const char *name = mw_text_basename(path);

	return mw_text_starts(name, "libc.so.6") || mw_text_starts(name, "libc-2.");
}

/* dlmopen loads further copies of libc. The one that has the most is taken. */
static void search_files(struct mw_glibc *glibc, bool only_libc)
{
	const struct mw_maps *maps = &glibc->walk->dump->maps;

	for (size_t i = 0; i < maps->vmas.count; i++) {
		const struct mw_vma *vma = &maps->vmas.items[i];
		struct mw_glibc other = { .walk = glibc->walk };

		if (!mw_vma_is_private_data(vma) || vma->name[0] != '/' ||
		    mw_vma_may_be_heap(vma) || mw_glibc_is_library(vma->name) != only_libc ||
		    !search_data(&other, vma))
			continue;
		if (glibc->arenas.count && glibc->system_bytes >= other.system_bytes) {
			MW_VEC_FREE(&other.arenas);
			continue;
		}
		MW_VEC_FREE(&glibc->arenas);
		*glibc = other;
	}
}

bool mw_glibc_find_arenas(struct mw_glibc *glibc)
{
	search_files(glibc, true);
	if (!glibc->arenas.count)
		search_files(glibc, false);
	return glibc->arenas.count != 0;
}

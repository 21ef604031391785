/*
 * A thread's cache is one block with a stack of pointers for each size, whose heads are among its
 * thread-local variables. If they are not found, that block holds the cached ones, so none is lost.
 */
#include <string.h>

#include "inspect/allocators/jemalloc/state.h"

#define WORD_BYTES sizeof(uint64_t)
#define CACHE_MARK UINT64_C(0x7a7a7a7a7a7a7a7a) /* The block's first word. */

enum {
	TLS_REACH_BYTES = 32 * 1024,
	MAX_BINS = 256,
};

/* The three positions are the low bits of addresses. A stack grows down, from `empty` to `full`. */
struct cache_bin {
	uint64_t head, request_count;
	uint16_t low_water, full, empty, padding;
};

static bool is_bin(const struct cache_bin *bin)
{
	uint16_t room_bytes = (uint16_t)(bin->empty - bin->full);

	return bin->head && (bin->head | bin->full | bin->empty) % WORD_BYTES == 0 &&
	       (uint16_t)(bin->head - bin->full) <= room_bytes;
}

static uint64_t full_position(const struct cache_bin *bin)
{
	return bin->head - (uint16_t)(bin->head - bin->full);
}

/* Each stack starts where the last ends. */
static void take_bins(struct mw_jemalloc *jemalloc, uint64_t addr, uint64_t position)
{
	struct cache_bin bin;

	mw_map_put(&jemalloc->cached, position - WORD_BYTES)->number = 0;
	for (size_t i = 0;
	     i < MAX_BINS &&
	     mw_walk_peek(jemalloc->walk, addr + i * sizeof(bin), &bin, sizeof(bin)) &&
	     is_bin(&bin) && full_position(&bin) == position;
	     i++) {
		position += (uint16_t)(bin.empty - bin.full);
		for (uint64_t slot = bin.head; slot < position; slot += WORD_BYTES)
			mw_map_put(&jemalloc->cached, mw_walk_word(jemalloc->walk, slot))->number =
				1;
	}
}

static void search_thread(struct mw_jemalloc *jemalloc, uint64_t thread_pointer, uint8_t *bytes)
{
	const struct mw_vma *vma = mw_walk_vma(jemalloc->walk, thread_pointer);

	if (!vma || !mw_vma_is_private_data(vma))
		return;

	uint64_t middle = mw_align_down(thread_pointer, WORD_BYTES);
	struct mw_range range = { middle - MW_MIN(middle - vma->start, TLS_REACH_BYTES),
				  middle + MW_MIN(vma->end - middle, TLS_REACH_BYTES) };
	struct cache_bin bins[2];

	mw_dump_read(jemalloc->walk->dump, range, bytes);
	for (uint64_t addr = range.start; addr + sizeof(bins) <= range.end; addr += WORD_BYTES) {
		memcpy(bins, bytes + (addr - range.start), sizeof(bins));

		uint64_t position = full_position(&bins[0]);

		if (is_bin(&bins[0]) && is_bin(&bins[1]) && bins[0].empty == bins[1].full &&
		    bins[0].empty != bins[0].full &&
		    !mw_map_find(&jemalloc->cached, position - WORD_BYTES) &&
		    mw_walk_word(jemalloc->walk, position - WORD_BYTES) == CACHE_MARK)
			take_bins(jemalloc, addr, position);
	}
}

void mw_jemalloc_find_cached(struct mw_jemalloc *jemalloc)
{
	const struct mw_dump *dump = jemalloc->walk->dump;
	uint8_t *bytes = mw_resize(NULL, 2, TLS_REACH_BYTES);

	for (size_t i = 0; i < dump->threads.count && mw_walk_go_on(jemalloc->walk, 0, 0); i++)
		search_thread(jemalloc, dump->threads.items[i].thread_pointer, bytes);
	free(bytes);
}

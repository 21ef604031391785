/* What the files behind glibc.h share. A chunk's address is its header's, 16 below the block's. */
#ifndef MW_INSPECT_ALLOCATORS_GLIBC_STATE_H
#define MW_INSPECT_ALLOCATORS_GLIBC_STATE_H

#include "inspect/allocators/glibc/glibc.h"

enum {
	MW_CHUNK_HEADER_BYTES = 16, /* Also their alignment, and the size of a fencepost. */
	MW_CHUNK_MIN_BYTES = 32,
	MW_CHUNK_PREV_IN_USE = 1,
	MW_CHUNK_IS_MMAPPED = 2,
	MW_CHUNK_NON_MAIN_ARENA = 4,
	MW_CHUNK_FLAGS = 7,
};

struct mw_chunk_header {
	uint64_t prev_size, size;
};

static inline uint64_t mw_chunk_bytes(struct mw_chunk_header header)
{
	return header.size & ~(uint64_t)MW_CHUNK_FLAGS;
}

struct mw_binned_chunk {
	uint64_t addr;
};

struct mw_glibc_arena {
	uint64_t addr, top, system_bytes;
	bool is_locked, is_contiguous, knows_binned;
	MW_VEC(struct mw_binned_chunk) binned; /* Rising. Read only when a walk has broken off. */
};

/* Chunks that follow one another up to the top chunk or to fenceposts; or one mapped chunk. */
struct mw_glibc_segment {
	uint64_t start, end; /* With a heap's header. Fenceposts may end it sooner. */
	uint64_t first_chunk;
	uint64_t mapped_block_bytes; /* 0 unless it is a mapped chunk. */
	size_t arena;
	size_t age; /* Of a thread arena's heaps, the newest has 0. */
	/* An enum mw_chunk_state in two bits, for each MW_CHUNK_MIN_BYTES from cached_base on. */
	uint64_t *cached, cached_base;
	/* Found by the walk: its first block, and the free and resident bytes after its last. */
	uint64_t first_block, trailing_bytes;
};

struct mw_glibc {
	struct mw_heap_walk *walk;
	uint64_t bins_offset; /* In an arena. It tells the versions with fastbins from the later. */
	MW_VEC(struct mw_glibc_arena) arenas;     /* The main one comes first. */
	MW_VEC(struct mw_glibc_segment) segments; /* Rising and apart, between the steps below. */

	/* From malloc's parameters. */
	bool has_parameters;
	uint64_t sbrk_base, mapped_bytes, tcache_count;
	uint64_t mapped_count; /* Only where mapped_bytes is inexact; else UINT64_MAX. */

	uint64_t system_bytes, read_bytes; /* Of all arenas, and how far the walk has come. */
	uint8_t *window;
	struct mw_range in_window;
};

/* arenas.c. False if there is no main arena that was ever used. */
bool mw_glibc_find_arenas(struct mw_glibc *glibc);
uint64_t mw_glibc_arena_bytes(const struct mw_glibc *glibc);
/* The first chunk of a fastbin, or 0. */
size_t mw_glibc_fastbin_count(const struct mw_glibc *glibc);
uint64_t mw_glibc_fastbin(struct mw_glibc *glibc, size_t arena, size_t index);

/* The lowest chunk above addr that is in one of the arena's bins; or 0. */
uint64_t mw_glibc_binned_after(struct mw_glibc *glibc, size_t arena, uint64_t addr);

/* segments.c */
void mw_glibc_find_segments(struct mw_glibc *glibc);
struct mw_glibc_segment *mw_glibc_segment_at(const struct mw_glibc *glibc, uint64_t addr);
/* Appends the segments in the rest of the main heap, after what someone else took with sbrk. */
void mw_glibc_find_beyond_gap(struct mw_glibc *glibc, struct mw_range rest);
/* Sorts the segments, and drops any that overlaps an earlier one. */
void mw_glibc_order_segments(struct mw_glibc *glibc);
/* The parts of the mappings that may be heap which lie in no segment. */
void mw_glibc_unclaimed(const struct mw_glibc *glibc, mw_ranges *ranges);

/* mapped.c */
void mw_glibc_find_mapped(struct mw_glibc *glibc);

/* caches.c: marks the chunks of tcaches and fastbins, whose headers say that they are in use. */
void mw_glibc_find_cached(struct mw_glibc *glibc);

enum mw_chunk_state {
	MW_CHUNK_IN_USE,
	MW_CHUNK_IN_TCACHE,
	MW_CHUNK_IN_FASTBIN,
	MW_CHUNK_FREE,
};

enum {
	MW_CHUNK_STATES_PER_WORD = 32
};

static inline enum mw_chunk_state mw_glibc_cached(const struct mw_glibc_segment *segment,
						  uint64_t chunk)
{
	uint64_t index = (chunk - segment->cached_base) / MW_CHUNK_MIN_BYTES;

	if (!segment->cached)
		return MW_CHUNK_IN_USE;
	return (segment->cached[index / MW_CHUNK_STATES_PER_WORD] >>
		(index % MW_CHUNK_STATES_PER_WORD * 2)) &
	       MW_CHUNK_FREE;
}

#endif

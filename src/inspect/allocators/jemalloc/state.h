/* What the files behind jemalloc.h share. */
#ifndef MW_INSPECT_ALLOCATORS_JEMALLOC_STATE_H
#define MW_INSPECT_ALLOCATORS_JEMALLOC_STATE_H

#include "inspect/allocators/jemalloc/jemalloc.h"
#include "util/map.h"

enum mw_extent_state {
	MW_EXTENT_ACTIVE,
	MW_EXTENT_DIRTY,
	MW_EXTENT_MUZZY,
	MW_EXTENT_RETAINED,
};

/* A run of pages: a slab of small blocks, one large block, or free. */
struct mw_extent {
	uint64_t start, end;
	uint64_t descriptor;   /* The address of its edata_t. */
	uint32_t block_offset; /* A large block starts at a random place in the first page. */
	uint16_t arena, free_count;
	uint8_t state, size_class;
	bool is_slab;
};

struct mw_jemalloc {
	struct mw_heap_walk *walk;
	unsigned page_shift; /* It is fixed in the build, and may be above the kernel's. */
	MW_VEC(struct mw_extent) extents; /* Rising and apart. */
	uint64_t unsound_count;           /* Entries of the tree that were left out. */
	struct mw_map cached; /* By address: 1 for a block in a thread's cache, 0 for the cache. */
};

/* extents.c */
void mw_jemalloc_find_extents(struct mw_jemalloc *jemalloc);

/* caches.c */
void mw_jemalloc_find_cached(struct mw_jemalloc *jemalloc);

#endif

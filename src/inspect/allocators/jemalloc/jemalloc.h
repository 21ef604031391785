/* jemalloc 5.3, with 48-bit addresses. It needs no symbols, only walk->path. */
#ifndef MW_INSPECT_ALLOCATORS_JEMALLOC_JEMALLOC_H
#define MW_INSPECT_ALLOCATORS_JEMALLOC_JEMALLOC_H

#include "inspect/allocators/walk.h"

/* The size of its extents that are in use or dirty; 0 if none can be found. */
uint64_t mw_jemalloc_size(struct mw_heap_walk *walk);

void mw_jemalloc_walk(struct mw_heap_walk *walk);

#endif

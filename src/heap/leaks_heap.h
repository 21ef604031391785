/* The heap that a scan sees: the logged blocks, the others in use, and what of it is no root. */
#ifndef MW_HEAP_LEAKS_HEAP_H
#define MW_HEAP_LEAKS_HEAP_H

#include "core/block_index.h"
#include "heap/leaks_scan.h"
#include "inspect/block_set.h"

#define MW_NOT_LOGGED UINT32_MAX

struct mw_leak_heap {
	mw_block_index logged;
	struct mw_block_set set;    /* Each has all the bytes that the program may use of it. */
	MW_VEC(uint32_t) logged_of; /* For each of the set: an index, or MW_NOT_LOGGED. */
	mw_ranges not_roots;
	bool has_free_roots; /* Free memory could not be told apart, and its stale words count. */
};

void mw_leak_heap_read(const struct mw_leak_scan *scan, struct mw_leak_heap *heap);
void mw_leak_heap_release(struct mw_leak_heap *heap);

#endif

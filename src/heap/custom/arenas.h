/* Which arena lies under which, in one address space. All zeros is an empty forest. */
#ifndef MW_HEAP_CUSTOM_ARENAS_H
#define MW_HEAP_CUSTOM_ARENAS_H

#include "util/map.h"

struct mw_arenas {
	struct mw_map nodes;
};

/*
 * A new arena, under parent unless that is 0. Whatever had its address before is forgotten, with
 * all that was under it; so no arena can come to lie under itself.
 */
void mw_arenas_link(struct mw_arenas *arenas, uint64_t arena, uint64_t parent);

/* Walks root and all under it, starting from root itself; 0 after the last. */
uint64_t mw_arenas_next(const struct mw_arenas *arenas, uint64_t root, uint64_t arena);

void mw_arenas_clear(struct mw_arenas *arenas);

#endif

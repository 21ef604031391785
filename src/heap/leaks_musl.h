/* musl allocates for itself through entries that are not hooked: atexit's lists, for one. */
#ifndef MW_HEAP_LEAKS_MUSL_H
#define MW_HEAP_LEAKS_MUSL_H

#include "core/block_index.h"
#include "inspect/allocators/layout.h"

/* Visits the slots of musl 1.2's malloc that are in use and have no logged block. */
void mw_leak_musl_visit_unlogged(const struct mw_dump *dump, const mw_block_index *logged,
				 mw_layout_visitor *visit, void *context);

#endif

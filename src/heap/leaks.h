/* --leaks: scans each process for lost blocks, at its exit or at the detach. */
#ifndef MW_HEAP_LEAKS_H
#define MW_HEAP_LEAKS_H

#include "core/blocks.h"
#include "heap/observer.h"

/* It comes after `heap`, the observer that logs the blocks. All arguments outlive it. */
struct mw_observer *mw_leaks_observer_new(const struct mw_feed *feed,
					  const struct mw_heap_options *options,
					  const struct mw_blocks *blocks, struct mw_observer *heap);

#endif

/* With --heap: measures slack near the peak and at the end, when cheap figures say there is some.
 */
#ifndef MW_HEAP_SLACK_H
#define MW_HEAP_SLACK_H

#include "core/blocks.h"
#include "trace/observer.h"

/* The arguments outlive it. `heap` is the observer that drains the agent's rings. */
struct mw_observer *mw_slack_observer_new(const struct mw_feed *feed,
					  const struct mw_blocks *blocks, struct mw_observer *heap);

#endif

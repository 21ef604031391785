/* Sends a layout's slack as the observation of core/observed/slack.h. */
#ifndef MW_INSPECT_ALLOCATORS_SLACK_EVENTS_H
#define MW_INSPECT_ALLOCATORS_SLACK_EVENTS_H

#include "core/observed/slack.h"
#include "inspect/allocators/layout.h"

/* The layout is walked. `known` has the values from MW_SLACK_WALK on, in their places; or is NULL.
 */
void mw_slack_send(const struct mw_feed *feed, pid_t pid, const char *moment,
		   const struct mw_heap_layout *layout, const uint64_t *known);

#endif

/* The slack that was measured. It borrows from the snapshot. */
#ifndef MW_QUERY_SLACK_H
#define MW_QUERY_SLACK_H

#include "core/observed/slack.h"
#include "core/snapshot.h"
#include "util/vec.h"

/* Slack has lasted if it was there for so long, and for this part of the process's life. */
#define MW_SLACK_LASTING_NS 500000000
#define MW_SLACK_LASTING_DIVISOR 10

typedef MW_VEC(const struct mw_observation *) mw_slack_list;

/* One for each process in which it was measured at that moment, largest first. Free it. */
mw_slack_list mw_slack_at(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
			  const char *moment);

/* The stacks that pin one of those, likewise. */
mw_slack_list mw_slack_pins(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
			    const struct mw_observation *slack);

/* NULL if the snapshot lacks it. */
const struct mw_process *mw_slack_process(const struct mw_snapshot *snapshot,
					  const struct mw_observation *slack);

/* "253 MiB free but resident at the peak, 12 MiB at the end"; NULL if none was measured. Free it.
 */
char *mw_slack_text(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot);

#endif

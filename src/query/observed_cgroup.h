/* What is known of the group that the metric `cgroup` is of. */
#ifndef MW_QUERY_OBSERVED_CGROUP_H
#define MW_QUERY_OBSERVED_CGROUP_H

#include "core/observed/cgroup.h"
#include "core/snapshot.h"

/* The observation that counts, or NULL. */
const struct mw_observation *mw_observed_cgroup(const struct mw_snapshot *snapshot,
						const struct mw_stacks *stacks);

/* Whether the group was also charged for processes that are neither the tree's nor memwatch's. */
bool mw_cgroup_is_shared(const struct mw_snapshot *snapshot, const struct mw_stacks *stacks);

#endif

#include "query/observed_cgroup.h"

#include <string.h>

const struct mw_observation *mw_observed_cgroup(const struct mw_snapshot *snapshot,
						const struct mw_stacks *stacks)
{
	const struct mw_observation *latest = NULL;

	for (size_t i = 0; i < snapshot->observation_count; i++) {
		const struct mw_observation *seen = &snapshot->observations[i];
		const char *name = mw_stacks_string(stacks, seen->name);

		if (name && !strcmp(name, MW_OBSERVED_CGROUP) &&
		    (!latest || seen->last_ns >= latest->last_ns))
			latest = seen;
	}
	return latest;
}

bool mw_cgroup_is_shared(const struct mw_snapshot *snapshot, const struct mw_stacks *stacks)
{
	const struct mw_observation *group = mw_observed_cgroup(snapshot, stacks);

	return group && group->values[MW_CGROUP_HOLDS_OTHERS];
}

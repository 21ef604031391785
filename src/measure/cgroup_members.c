#include "measure/cgroup_members.h"

#include <string.h>

#include "target/cgroup_search.h"

/* A launch is two processes: this one, and its parent. */
static bool is_memwatch(pid_t pid)
{
	if (pid != getppid())
		return pid == getpid();

	MW_FREED char *own = mw_proc_link(getpid(), "exe");
	MW_FREED char *parents = mw_proc_link(pid, "exe");

	return own && parents && !strcmp(own, parents);
}

/* A child that the tracer has yet to hear of is no stranger; nor is one that has let go of all. */
static bool is_other(const struct mw_map *tree, pid_t pid)
{
	struct mw_status status;

	/* One of another pid namespace reads 0. */
	if (!pid)
		return true;
	return mw_proc_status(pid, &status) && status.has_memory && status.tracer != getpid() &&
	       !(mw_map_find(tree, (uint64_t)status.parent) &&
		 mw_proc_start_ticks(pid) > mw_proc_start_ticks(getpid()));
}

struct mw_members mw_members_of(const struct mw_tracer *tracer, const struct mw_cgroup *cgroup)
{
	struct mw_members members = { 0 };
	struct mw_map tree = { 0 };
	mw_pids pids = { 0 };

	MW_TARGET_FOREACH (target, tracer)
		mw_map_put(&tree, (uint64_t)target->pid);
	mw_cgroup_members(cgroup->folder, &pids);
	for (size_t i = 0; i < pids.count; i++) {
		pid_t pid = pids.items[i];

		if (mw_map_find(&tree, (uint64_t)pid))
			mw_map_put(&members.tree, (uint64_t)pid);
		else if (pid && is_memwatch(pid))
			MW_VEC_PUSH(&members.memwatch, pid);
		else if (!members.has_others)
			members.has_others = is_other(&tree, pid);
	}
	MW_VEC_FREE(&pids);
	mw_map_clear(&tree);
	return members;
}

void mw_members_clear(struct mw_members *members)
{
	mw_map_clear(&members->tree);
	MW_VEC_FREE(&members->memwatch);
}

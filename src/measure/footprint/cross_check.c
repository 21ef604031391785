#include "measure/footprint/cross_check.h"

#include <string.h>

#include "target/proc.h"
#include "util/scoped.h"

/* UINT64_MAX if unknown. */
static uint64_t anonymous_bytes(const struct mw_cross_check *check)
{
	const struct mw_cgroup *cgroup = &check->cgroup;
	MW_FREED char *path = cgroup->folder ? mw_format("%s/memory.stat", cgroup->folder)
					     : mw_strdup("/proc/meminfo");
	MW_FREED char *text = mw_read_small_file(path);

	if (!text)
		return UINT64_MAX;
	if (!cgroup->folder)
		return mw_proc_field(text, "AnonPages:") * 1024;
	return mw_proc_field(text, cgroup->legacy ? "total_rss " : "anon ");
}

void mw_cross_check_clear(struct mw_cross_check *check)
{
	free(check->membership);
	check->membership = NULL;
	check->in_several = false;
	check->all_bytes = 0;
}

void mw_cross_check_add(struct mw_cross_check *check, pid_t tid)
{
	MW_FREED char *membership = mw_proc_read(tid, "cgroup", NULL);

	if (membership && !check->membership)
		check->membership = mw_strdup(membership);
	else if (membership && strcmp(membership, check->membership) != 0)
		check->in_several = true;
}

void mw_cross_check_begin(struct mw_cross_check *check)
{
	mw_cgroup_clear(&check->cgroup);
	check->cgroup = mw_cgroup_find(check->in_several ? NULL : check->membership);
	if (anonymous_bytes(check) == UINT64_MAX)
		mw_cgroup_clear(&check->cgroup);
	check->all_bytes = anonymous_bytes(check);
}

void mw_cross_check_settle(struct mw_cross_check *check, uint64_t tree_bytes)
{
	check->others_bytes = (int64_t)(check->all_bytes - tree_bytes);
}

uint64_t mw_cross_check_gap(const struct mw_cross_check *check, uint64_t tree_bytes)
{
	uint64_t bytes = check->all_bytes ? anonymous_bytes(check) : UINT64_MAX;

	return bytes == UINT64_MAX
		       ? bytes
		       : (uint64_t)llabs((int64_t)(bytes - tree_bytes) - check->others_bytes);
}

void mw_cross_check_release(struct mw_cross_check *check)
{
	mw_cross_check_clear(check);
	mw_cgroup_clear(&check->cgroup);
}

#include "target/headroom.h"

#include <string.h>

#include "target/cgroup_charge.h"
#include "target/proc.h"
#include "util/text.h"

#define KIB 1024
#define CGROUP_RESERVE_DIVISOR 10
#define MACHINE_RESERVE_DIVISOR 20
#define STRICT_OVERCOMMIT 2
#define CGROUP_ROOT "/sys/fs/cgroup"

/* 0 for "max" too. */
static uint64_t read_number(const char *folder, const char *name)
{
	MW_FREED char *path = mw_format("%s/%s", folder, name);
	MW_FREED char *text = mw_read_small_file(path);

	return text ? strtoull(text, NULL, 10) : 0;
}

static struct mw_cgroup cgroup_of(pid_t tid)
{
	MW_FREED char *membership = mw_proc_read(tid, "cgroup", NULL);

	return mw_cgroup_find(membership);
}

static int64_t lower_limit(int64_t one, int64_t other)
{
	return one && other ? MW_MIN(one, other) : MW_MAX(one, other);
}

/* Above memory.high it would be throttled. Only the top tells of limits that are out of sight. */
static bool read_cgroup(const struct mw_cgroup *group, struct mw_headroom *room)
{
	MW_SCOPED(mw_charge_files) files = mw_charge_files_open(group);
	struct mw_charge charge;

	if (!files || !mw_charge_read(files, &charge))
		return false;

	int64_t limit = lower_limit(mw_cgroup_limit_bytes(group),
				    mw_cgroup_as_limit(read_number(group->folder, "memory.high")));

	if (strlen(group->folder) <= group->root_len)
		limit = lower_limit(limit, charge.limit_bytes);
	*room = (struct mw_headroom){ limit - charge.needed_bytes - charge.kinds[MW_CHARGE_KERNEL],
				      limit / CGROUP_RESERVE_DIVISOR, true };
	return limit != 0;
}

struct mw_headroom mw_headroom_of(pid_t tid)
{
	MW_FREED char *info = mw_read_small_file("/proc/meminfo");
	MW_CGROUP_CLEARED group = cgroup_of(tid);
	struct mw_headroom least = { 0 };
	struct mw_headroom room;

	if (info) {
		least.bytes = (int64_t)mw_proc_field(info, "MemAvailable:") * KIB;
		least.reserve_bytes =
			(int64_t)mw_proc_field(info, "MemTotal:") * KIB / MACHINE_RESERVE_DIVISOR;
	}
	for (bool more = group.folder; more; more = mw_cgroup_ascend(&group))
		if (read_cgroup(&group, &room) &&
		    room.bytes - room.reserve_bytes < least.bytes - least.reserve_bytes)
			least = room;
	return least;
}

static bool contains(const struct mw_cgroup *group, const struct mw_cgroup *inner)
{
	size_t len = strlen(group->folder);

	return mw_text_starts(inner->folder, group->folder) &&
	       (!inner->folder[len] || inner->folder[len] == '/');
}

int64_t mw_headroom_shared_bytes(pid_t tid, pid_t other)
{
	MW_CGROUP_CLEARED group = cgroup_of(tid);
	MW_CGROUP_CLEARED theirs = cgroup_of(other);
	int64_t least = INT64_MAX;
	struct mw_headroom room;

	for (bool more = group.folder && theirs.folder; more; more = mw_cgroup_ascend(&group))
		if (contains(&group, &theirs) && read_cgroup(&group, &room))
			least = MW_MIN(least, room.bytes);
	return least;
}

int64_t mw_headroom_commit_bytes(void)
{
	if (read_number("/proc/sys/vm", "overcommit_memory") != STRICT_OVERCOMMIT)
		return INT64_MAX;

	MW_FREED char *info = mw_read_small_file("/proc/meminfo");

	if (!info)
		return INT64_MAX;
	return ((int64_t)mw_proc_field(info, "CommitLimit:") -
		(int64_t)mw_proc_field(info, "Committed_AS:")) *
	       KIB;
}

/* key begins its line of /proc/PID/cgroup. In a container only the path's top may be in sight. */
static struct mw_cgroup cgroup_under(const char *membership, const char *key, const char *root)
{
	const char *line = strstr(membership, key);

	if (!line)
		return (struct mw_cgroup){ 0 };
	line += strlen(key);
	return (struct mw_cgroup){ .folder = mw_format("%s%.*s", root, (int)strcspn(line, "\n"),
						       line),
				   .root_len = strlen(root) };
}

static bool cgroups_allow(const char *membership, const char *key, const char *root, uint64_t count)
{
	MW_CGROUP_CLEARED group = cgroup_under(membership, key, root);

	for (bool more = group.folder; more; more = mw_cgroup_ascend(&group)) {
		uint64_t most = read_number(group.folder, "pids.max");

		if (most && read_number(group.folder, "pids.current") + count > most)
			return false;
	}
	return true;
}

static uint64_t count_tasks_of(uid_t uid)
{
	mw_pids pids = { 0 };
	struct mw_status status;
	uint64_t count = 0;

	mw_proc_processes(&pids);
	for (size_t i = 0; i < pids.count; i++)
		if (mw_proc_status(pids.items[i], &status) && status.uid == uid)
			count += mw_proc_thread_count(pids.items[i]);
	MW_VEC_FREE(&pids);
	return count;
}

static bool rlimit_allows(pid_t tid, uint64_t count)
{
	MW_FREED char *limits = mw_proc_read(tid, "limits", NULL);
	MW_FREED char *load = mw_read_small_file("/proc/loadavg");
	const char *all = load ? strchr(load, '/') : NULL; /* The machine's threads. */
	uint64_t most = limits ? mw_proc_field(limits, "Max processes") : 0;
	struct mw_status status;

	return !most || (all && strtoull(all + 1, NULL, 10) + count <= most) ||
	       !mw_proc_status(tid, &status) || !status.uid ||
	       count_tasks_of(status.uid) + count <= most;
}

bool mw_headroom_has_tasks(pid_t tid, uint64_t count)
{
	MW_FREED char *membership = mw_proc_read(tid, "cgroup", NULL);

	return membership && cgroups_allow(membership, ":pids:", CGROUP_ROOT "/pids", count) &&
	       cgroups_allow(membership, "0::", CGROUP_ROOT, count) && rlimit_allows(tid, count);
}

/* Version 1 writes -1 for none. */
static bool has_quota(const char *membership, const char *key, const char *root, const char *file)
{
	MW_CGROUP_CLEARED group = cgroup_under(membership, key, root);

	for (bool more = group.folder; more; more = mw_cgroup_ascend(&group))
		if ((int64_t)read_number(group.folder, file) > 0)
			return true;
	return false;
}

bool mw_headroom_has_cpu_quota(pid_t tid)
{
	MW_FREED char *membership = mw_proc_read(tid, "cgroup", NULL);

	return membership &&
	       (has_quota(membership, "0::", CGROUP_ROOT, "cpu.max") ||
		has_quota(membership, ":cpu:", CGROUP_ROOT "/cpu", "cpu.cfs_quota_us") ||
		has_quota(membership, ":cpu,cpuacct:", CGROUP_ROOT "/cpu", "cpu.cfs_quota_us"));
}

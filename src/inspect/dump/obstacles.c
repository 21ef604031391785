#include "inspect/dump/obstacles.h"

#include <fcntl.h>
#include <string.h>

#include "target/cgroup.h"
#include "target/headroom.h"
#include "util/scoped.h"

#define KIB 1024
#define SPARE_TASKS 10 /* Two are ours, and the process may want some meanwhile. */

static int64_t status_bytes(pid_t tid, const char *key)
{
	MW_FREED char *status = mw_proc_read(tid, "status", NULL);

	return status ? (int64_t)mw_proc_field(status, key) * KIB : 0;
}

int64_t mw_fork_cost_bytes(pid_t tid, const mw_survey *survey)
{
	int64_t bytes = status_bytes(tid, "VmPTE:");

	for (size_t i = 0; i < survey->count; i++)
		bytes += (int64_t)mw_survey_private_bytes(&survey->items[i]);
	return bytes;
}

int64_t mw_spare_bytes(void)
{
	const struct mw_headroom room = mw_headroom_of(getpid());

	/* Making sense of the pages takes memory too. */
	return (room.bytes - room.reserve_bytes) / 3;
}

static const char *obstacle_in(const struct mw_smaps_entry *entry)
{
	/* The fork may wait for a handler that we have stopped. */
	if (entry->has_userfaultfd)
		return "it handles its own page faults";
	if (!(entry->vma.flags & MW_F_SHARED) &&
	    entry->private_hugetlb_bytes + entry->shared_hugetlb_bytes)
		return "it has private hugetlb pages";
	if (entry->is_lost_in_fork && entry->vma.flags & MW_F_EXEC && entry->vma.inode)
		return "a fork would lack some of its code";
	return NULL;
}

/* open(2) warns that a fork during such a transfer can corrupt data. */
static bool uses_direct_io(pid_t tid)
{
	mw_pids fds = { 0 };
	bool found = false;

	mw_proc_descriptors(tid, &fds);
	for (size_t i = 0; i < fds.count && !found; i++) {
		MW_FREED char *name = mw_format("fdinfo/%d", (int)fds.items[i]);
		MW_CLOSED int fd = mw_proc_open(tid, name);
		char head[64] = ""; /* The position, and then the flags. */
		const char *flags = fd >= 0 && read(fd, head, sizeof(head) - 1) > 0
					    ? strstr(head, "flags:")
					    : NULL;

		found = flags && strtoul(flags + strlen("flags:"), NULL, 8) & O_DIRECT;
	}
	MW_VEC_FREE(&fds);
	return found;
}

/* These have to be saved. */
static int64_t lost_bytes(const mw_survey *survey)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < survey->count; i++)
		if (survey->items[i].is_lost_in_fork)
			bytes += mw_survey_private_bytes(&survey->items[i]);
	return (int64_t)bytes;
}

static const char *lack_of_memory(pid_t tid, const mw_survey *survey, int64_t promised_bytes)
{
	const struct mw_headroom room = mw_headroom_of(tid);

	if (room.bytes - room.reserve_bytes - promised_bytes < mw_fork_cost_bytes(tid, survey))
		return room.is_cgroups ? "its cgroup has too little room for a copy"
				       : "the machine has too little free memory for a copy";
	/* A copy is charged all that is writable. As much again is left for the others. */
	if (mw_headroom_commit_bytes() / 2 <
	    status_bytes(tid, "VmData:") + status_bytes(tid, "VmStk:"))
		return "strict overcommit leaves too little room for a copy";
	return NULL;
}

const char *mw_obstacle_to_fork(pid_t pid, pid_t tid, const mw_survey *survey,
				int64_t promised_bytes)
{
	const char *obstacle = mw_proc_has_seccomp(tid)
				       ? MW_OBSTACLE_SECCOMP
				       : lack_of_memory(tid, survey, promised_bytes);

	for (size_t i = 0; i < survey->count && !obstacle; i++)
		obstacle = obstacle_in(&survey->items[i]);
	if (obstacle)
		return obstacle;
	if (!mw_headroom_has_tasks(tid, SPARE_TASKS))
		return MW_OBSTACLE_TASKS;
	if (lost_bytes(survey) > MW_MAX(mw_spare_bytes(), 0))
		return "a fork would lack much of its memory";
	if (mw_proc_borrows_memory(pid))
		return "it is about to run another program";
	if (mw_cgroup_is_frozen(tid))
		return "its cgroup is frozen";
	if (status_bytes(tid, "VmPin:") || uses_direct_io(tid))
		return "devices write to its memory directly";
	return NULL;
}

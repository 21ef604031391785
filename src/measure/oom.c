#include "measure/oom.h"

#include <string.h>

#include "target/cgroup.h"
#include "target/proc.h"
#include "util/map.h"
#include "util/scoped.h"
#include "util/units.h"

struct oom_measurer {
	struct mw_measurer measurer;
	uint64_t system_kills;      /* Those before the run, and those accounted for. */
	struct mw_map cgroup_kills; /* The same, by a hash of the cgroup's folder. */
	struct mw_map
		memberships; /* The text of /proc/PID/cgroup by pid: of roots and the killed. */
};

static uint64_t system_kills(void)
{
	MW_FREED char *text = mw_read_small_file("/proc/vmstat");

	return text ? mw_proc_field(text, "oom_kill ") : 0;
}

static uint64_t *known_kills(struct oom_measurer *oom, const struct mw_cgroup *cgroup)
{
	uint64_t key = mw_hash_bytes(cgroup->folder, strlen(cgroup->folder));

	return &mw_map_put(&oom->cgroup_kills, key)->number;
}

static void remember_cgroup(struct mw_measurer *measurer, pid_t pid, pid_t tid)
{
	struct oom_measurer *oom = (struct oom_measurer *)measurer;
	char *membership = mw_proc_read(tid, "cgroup", NULL);
	struct mw_map_slot *slot = mw_map_put(&oom->memberships, (uint64_t)pid);

	free(slot->pointer);
	slot->pointer = membership;
}

static void on_root(struct mw_measurer *measurer, pid_t pid)
{
	struct oom_measurer *oom = (struct oom_measurer *)measurer;

	remember_cgroup(measurer, pid, pid);

	struct mw_cgroup cgroup = mw_cgroup_find(mw_map_pointer(&oom->memberships, (uint64_t)pid));

	oom->system_kills = system_kills();
	if (cgroup.folder)
		*known_kills(oom, &cgroup) = mw_cgroup_oom_kills(&cgroup);
	free(cgroup.folder);
}

/* For a process that was killed, or that vanished unseen: warns if the OOM killer did it. */
static void explain(struct oom_measurer *oom, pid_t pid, const char *membership, bool seen_killed)
{
	if (system_kills() <= oom->system_kills)
		return;

	const struct mw_feed *feed = oom->measurer.feed;
	struct mw_cgroup cgroup = mw_cgroup_find(membership);
	MW_FREED char *folder = cgroup.folder;
	uint64_t kills = folder ? mw_cgroup_oom_kills(&cgroup) : UINT64_MAX;
	const char *verb = seen_killed && kills != UINT64_MAX ? "killed" : "probably killed";

	if (kills != UINT64_MAX) {
		if (kills <= *known_kills(oom, &cgroup))
			return;
		++*known_kills(oom, &cgroup);
	}
	oom->system_kills++;

	uint64_t limit = folder ? mw_cgroup_find_limit(&cgroup) : MW_CGROUP_UNLIMITED_BYTES;

	if (limit < MW_CGROUP_UNLIMITED_BYTES)
		mw_feed_warn(feed, pid, MW_WARN_OOM_KILL,
			     "The OOM killer %s process %d. Its cgroup %s is limited to %s.", verb,
			     pid, mw_cgroup_name(&cgroup), mw_show_size((int64_t)limit).text);
	else
		mw_feed_warn(
			feed, pid, MW_WARN_OOM_KILL,
			"The OOM killer %s process %d. No cgroup limit is in sight; the machine has %s.",
			verb, pid,
			mw_show_size(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)).text);
}

static void on_process_exit(struct mw_measurer *measurer, pid_t pid, const int *status, bool root)
{
	struct oom_measurer *oom = (struct oom_measurer *)measurer;
	MW_FREED char *membership = mw_map_pointer(&oom->memberships, (uint64_t)pid);
	bool killed = status && WIFSIGNALED(*status) && WTERMSIG(*status) == SIGKILL;

	mw_map_remove(&oom->memberships, (uint64_t)pid);
	if (killed || (!status && root))
		explain(oom, pid, membership, killed);
}

static void on_destroy(struct mw_measurer *measurer)
{
	struct oom_measurer *oom = (struct oom_measurer *)measurer;

	MW_MAP_FOREACH (slot, &oom->memberships)
		free(slot->pointer);
	mw_map_clear(&oom->memberships);
	mw_map_clear(&oom->cgroup_kills);
}

struct mw_measurer *mw_oom_new(void)
{
	struct oom_measurer *oom = mw_alloc(1, sizeof(*oom));

	oom->measurer = (struct mw_measurer){ .root = on_root,
					      .killed = remember_cgroup,
					      .exit = on_process_exit,
					      .destroy = on_destroy };
	return &oom->measurer;
}

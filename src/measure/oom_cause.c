#include "measure/oom_cause.h"

#include <sys/stat.h>

#include "core/observed/limits.h"
#include "target/proc.h"

/* The machine is short of memory with less than one part in this many available. */
#define SHORT_DIVISOR 20

static uint64_t system_kills(void)
{
	MW_FREED char *text = mw_read_small_file("/proc/vmstat");

	return text ? mw_proc_field(text, "oom_kill ") : 0;
}

/* A service that restarts gets a new group, with new counts, under its old name. */
static uint64_t key_of(const struct mw_cgroup *cgroup)
{
	struct stat info;

	return stat(cgroup->folder, &info) == 0 ? info.st_ino : 0;
}

bool mw_oom_counters_have_risen(const struct mw_oom_counters *counters)
{
	return system_kills() > counters->system_kills;
}

void mw_oom_counters_note(struct mw_oom_counters *counters, const struct mw_cgroup *cgroup)
{
	bool is_first = !counters->is_started;

	if (is_first)
		counters->system_kills = system_kills();
	counters->is_started = true;
	/* After a kill, the counts may already include it. */
	if (!cgroup->folder || mw_map_find(&counters->kills, key_of(cgroup)) ||
	    (!is_first && mw_oom_counters_have_risen(counters)))
		return;
	mw_map_put(&counters->kills, key_of(cgroup))->number = mw_cgroup_oom_kills(cgroup);

	MW_CGROUP_CLEARED above = mw_cgroup_copy(cgroup);

	do {
		if (!mw_map_find(&counters->limit_hits, key_of(&above)) &&
		    mw_cgroup_limit_bytes(&above))
			mw_map_put(&counters->limit_hits, key_of(&above))->number =
				mw_cgroup_limit_hits(&above);
	} while (mw_cgroup_ascend(&above));
}

void mw_oom_counters_clear(struct mw_oom_counters *counters)
{
	mw_map_clear(&counters->kills);
	mw_map_clear(&counters->limit_hits);
}

static int64_t undroppable_bytes(const struct mw_charge *charge)
{
	return charge->needed_bytes + charge->kinds[MW_CHARGE_KERNEL];
}

/* The victim's pages may be gone already, and an earlier reading the better one. */
static struct mw_charge charge_at_kill(const struct mw_cgroup *cgroup,
				       const struct mw_cgroup_watch *watch, int64_t limit_bytes)
{
	MW_SCOPED(mw_charge_files) files = mw_charge_files_open(cgroup);
	struct mw_charge charge = { 0 };

	if (files)
		mw_charge_read(files, &charge);
	if (!mw_is_near_limit(undroppable_bytes(&charge), limit_bytes) &&
	    mw_cgroup_equals(cgroup, &watch->limiter) &&
	    undroppable_bytes(&watch->lately_fullest) > undroppable_bytes(&charge))
		charge = watch->lately_fullest;
	return charge;
}

static void suspect(struct mw_oom_cause *found, const struct mw_cgroup *cgroup, int64_t limit_bytes,
		    struct mw_charge charge)
{
	mw_cgroup_clear(&found->limiter);
	found->limiter = mw_cgroup_copy(cgroup);
	found->limit_bytes = limit_bytes;
	found->charge = charge;
	mw_charge_trim(&found->charge, limit_bytes);
}

/* Of the groups whose limit was hit, takes the fullest. Returns whether the root is in sight. */
static bool find_suspect(struct mw_oom_counters *counters, const struct mw_cgroup *cgroup,
			 const struct mw_cgroup_watch *watch, struct mw_oom_cause *found)
{
	MW_CGROUP_CLEARED above = mw_cgroup_copy(cgroup);
	int64_t least_room_bytes = INT64_MAX;

	do {
		int64_t limit_bytes = mw_cgroup_limit_bytes(&above);

		if (!limit_bytes ||
		    mw_cgroup_limit_hits(&above) <=
			    mw_map_put(&counters->limit_hits, key_of(&above))->number)
			continue;

		struct mw_charge charge = charge_at_kill(&above, watch, limit_bytes);
		int64_t room_bytes = limit_bytes - undroppable_bytes(&charge);

		if (room_bytes >= least_room_bytes)
			continue;
		least_room_bytes = room_bytes;
		suspect(found, &above, limit_bytes, charge);
	} while (mw_cgroup_ascend(&above));
	return mw_cgroup_is_root(&above);
}

static void find_cause(struct mw_oom_counters *counters, const struct mw_cgroup *cgroup,
		       const struct mw_cgroup_watch *watch, struct mw_oom_cause *found)
{
	MW_FREED char *meminfo = mw_read_small_file("/proc/meminfo");
	int64_t total_bytes = meminfo ? (int64_t)mw_proc_field(meminfo, "MemTotal:") * 1024 : 0;
	int64_t free_bytes = meminfo ? (int64_t)mw_proc_field(meminfo, "MemAvailable:") * 1024 : 0;
	bool is_short = free_bytes < total_bytes / SHORT_DIVISOR;
	bool sees_all = cgroup->folder && find_suspect(counters, cgroup, watch, found);

	/* A container's group is removed when it dies, and its counts with it. */
	if (cgroup->folder && !found->is_certain && !found->limiter.folder) {
		sees_all = false;
		if (mw_is_near_limit(undroppable_bytes(&watch->lately_fullest), watch->limit_bytes))
			suspect(found, &watch->limiter, watch->limit_bytes, watch->lately_fullest);
	}

	bool has_suspect = found->limiter.folder != NULL;

	/*
	 * A hit may be long past, or in version 1 have cost only file cache. But had the machine
	 * run out, the victim could not have left it more memory than the group's limit.
	 */
	if (has_suspect &&
	    (mw_is_near_limit(undroppable_bytes(&found->charge), found->limit_bytes) ||
	     (!is_short && (!cgroup->legacy || free_bytes > found->limit_bytes)))) {
		found->cause = mw_cgroup_equals(&found->limiter, cgroup) ? MW_SHORTAGE_OF_GROUP
									 : MW_SHORTAGE_OF_ANCESTOR;
		return;
	}
	mw_cgroup_clear(&found->limiter);
	found->charge = (struct mw_charge){ 0 };
	found->limit_bytes = total_bytes;
	found->cause = is_short || (sees_all && !has_suspect) ? MW_SHORTAGE_OF_MACHINE
							      : MW_SHORTAGE_UNKNOWN;
}

bool mw_oom_cause_find(struct mw_oom_counters *counters, const struct mw_cgroup *cgroup,
		       const struct mw_cgroup_watch *watch, struct mw_oom_cause *found)
{
	uint64_t kills = cgroup->folder ? mw_cgroup_oom_kills(cgroup) : UINT64_MAX;

	*found = (struct mw_oom_cause){ .is_certain = kills != UINT64_MAX };
	if (kills != UINT64_MAX) {
		uint64_t *known = &mw_map_put(&counters->kills, key_of(cgroup))->number;

		if (kills <= *known)
			return false;
		++*known;
	}
	counters->system_kills++;
	find_cause(counters, cgroup, watch, found);
	return true;
}

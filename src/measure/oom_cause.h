/* Tells a death by the OOM killer from any other SIGKILL, and which limit it was at. */
#ifndef MW_MEASURE_OOM_CAUSE_H
#define MW_MEASURE_OOM_CAUSE_H

#include "measure/cgroup.h"
#include "util/map.h"

/* The kernel's counters before the run, plus the kills that are accounted for. */
struct mw_oom_counters {
	bool is_started;
	uint64_t system_kills;
	struct mw_map kills, limit_hits; /* By the inode of the cgroup's folder. */
};

struct mw_oom_cause {
	enum mw_shortage_cause cause;
	bool is_certain;          /* The victim's own group has counted the kill. */
	struct mw_cgroup limiter; /* If a group's limit was the cause. The caller clears it. */
	int64_t limit_bytes;      /* Its limit, or the machine's memory. */
	struct mw_charge charge;  /* Its charge, as close to the kill as it was seen. */
};

/* Takes the counts of a group, or of none, and its ancestors as being from before any kill. */
void mw_oom_counters_note(struct mw_oom_counters *counters, const struct mw_cgroup *cgroup);
void mw_oom_counters_clear(struct mw_oom_counters *counters);

/* Whether the machine has had a kill that is not accounted for. */
bool mw_oom_counters_have_risen(const struct mw_oom_counters *counters);

/* If so, for a process that has died in that group, or in none. False if the kill was another's. */
bool mw_oom_cause_find(struct mw_oom_counters *counters, const struct mw_cgroup *cgroup,
		       const struct mw_cgroup_watch *watch, struct mw_oom_cause *found);

#endif

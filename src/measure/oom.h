/* Tells a death by the OOM killer from any other SIGKILL, by the kernel's counters. */
#ifndef MW_MEASURE_OOM_H
#define MW_MEASURE_OOM_H

#include "core/source.h"
#include "util/map.h"

struct mw_oom {
	uint64_t system_kills;      /* Those before the run, and those accounted for. */
	struct mw_map cgroup_kills; /* The same, by a hash of the cgroup's folder. */
};

/* cgroups is the text of /proc/PID/cgroup, or NULL. Call it for each process that is named. */
void mw_oom_watch(struct mw_oom *oom, const char *cgroups);

/* For a process that was killed, or that vanished unseen: warns if the OOM killer did it. */
void mw_oom_explain(struct mw_oom *oom, const struct mw_feed *feed, int32_t pid,
		    const char *cgroups, bool seen_killed);

#endif

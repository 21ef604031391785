/* The metric `cgroup`: the charge of the group that --cgroup names, or that the roots are in. */
#ifndef MW_MEASURE_CGROUP_H
#define MW_MEASURE_CGROUP_H

#include "target/cgroup_charge.h"
#include "trace/measurer.h"

/* The measured group, and the one whose limit it is under. */
struct mw_cgroup_watch {
	struct mw_cgroup group;
	unsigned moves;           /* Changes whenever `group` does. */
	struct mw_cgroup limiter; /* The group itself, an ancestor, or none. */
	int64_t limit_bytes;
	struct mw_charge limiter_charge; /* At the last reading. */
	struct mw_charge lately_fullest; /* Of the readings of the last few seconds. */
};

/* folder is that of --cgroup, or NULL. */
struct mw_measurer *mw_cgroup_measurer_new(const char *folder);
const struct mw_cgroup_watch *mw_cgroup_watch_of(const struct mw_measurer *measurer);

#endif

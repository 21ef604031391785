/* Sorts the processes of a cgroup into the tree's, memwatch's and others. */
#ifndef MW_MEASURE_CGROUP_MEMBERS_H
#define MW_MEASURE_CGROUP_MEMBERS_H

#include "target/cgroup.h"
#include "target/proc.h"
#include "trace/measurer.h"
#include "util/map.h"

struct mw_members {
	struct mw_map tree; /* By pid. */
	mw_pids memwatch;
	bool has_others;
};

/* Those of its subgroups too. */
struct mw_members mw_members_of(const struct mw_tracer *tracer, const struct mw_cgroup *cgroup);
void mw_members_clear(struct mw_members *members);
#define MW_MEMBERS __attribute__((cleanup(mw_members_clear))) struct mw_members

#endif

/* Which group the metric `cgroup` is of, and whom else that group is charged for. */
#ifndef MW_CORE_OBSERVED_CGROUP_H
#define MW_CORE_OBSERVED_CGROUP_H

/*
 * detail: the group's name, such as /system.slice/nginx.service. If the command has moved, each
 * group that was measured has one, and the one with the latest last_ns counts.
 */
#define MW_OBSERVED_CGROUP "cgroup"

/* Each is 0 or 1. With the first two at 0, the group held only the tree. */
enum mw_cgroup_value {
	MW_CGROUP_HOLDS_OTHERS, /* Processes that are neither the tree's nor memwatch's. */
	MW_CGROUP_HOLDS_MEMWATCH,
	/* An ancestor sets the limit, so more than this group's charge counts against it. */
	MW_CGROUP_LIMIT_IS_INHERITED,
	MW_CGROUP_VALUE_COUNT
};

#endif

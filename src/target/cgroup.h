/* The memory cgroup of a process, of either version. */
#ifndef MW_TARGET_CGROUP_H
#define MW_TARGET_CGROUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first version of cgroups writes "no limit" as a number close to this. */
#define MW_CGROUP_UNLIMITED_BYTES (UINT64_C(1) << 62)

struct mw_cgroup {
	char *folder;    /* The caller frees it. NULL if no cgroup was found. */
	size_t root_len; /* Of the mount point within folder. */
	bool legacy;     /* Version 1. */
};

/* membership is the text of /proc/PID/cgroup, or NULL. */
struct mw_cgroup mw_cgroup_find(const char *membership);

/* The rest need a cgroup that was found. This is its path below the mount point. */
const char *mw_cgroup_name(const struct mw_cgroup *cgroup);

/* The number after key ("": at the start) in one of its files; `absent` if that cannot be read. */
uint64_t mw_cgroup_field(const struct mw_cgroup *cgroup, const char *file, const char *key,
			 uint64_t absent);

/* UINT64_MAX if unknown. */
uint64_t mw_cgroup_oom_kills(const struct mw_cgroup *cgroup);

/* The lowest limit from the group upwards. Moves cgroup to the group that sets it. */
uint64_t mw_cgroup_find_limit(struct mw_cgroup *cgroup);

#endif

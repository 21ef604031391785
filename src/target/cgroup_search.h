/* Finds the cgroup that a user names, and the processes in it. */
#ifndef MW_TARGET_CGROUP_SEARCH_H
#define MW_TARGET_CGROUP_SEARCH_H

#include "target/proc.h"
#include "util/error.h"

/*
 * group is a folder, a path or a line of /proc/PID/cgroup, a systemd unit, or the start of a
 * container's id. The caller frees *folder.
 */
struct mw_error *mw_cgroup_search(const char *group, char **folder);

/* Whether the group is in a hierarchy that accounts for its memory. */
bool mw_cgroup_charges_memory(const char *folder);

/* Appends the processes of the group and its subgroups. One of another pid namespace reads 0. */
void mw_cgroup_members(const char *folder, mw_pids *pids);

#endif

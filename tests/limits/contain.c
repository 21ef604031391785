/* contain VIEW GROUP FOLDER COMMAND...: runs it with as much of the cgroups as a container sees. */
#include <linux/magic.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "../launch/workload.h"

int main(int argc, char **argv)
{
	struct statfs hierarchy;

	require(argc > 4 && statfs(argv[2], &hierarchy) == 0, "the group");

	bool legacy = hierarchy.f_type == CGROUP_SUPER_MAGIC;
	bool mounts_anew = !strcmp(argv[1], "namespace");
	bool keeps_the_hosts = !strcmp(argv[1], "the-hosts");

	if (unshare(CLONE_NEWNS | (mounts_anew || keeps_the_hosts ? CLONE_NEWCGROUP : 0))) {
		perror("unshare");
		return SKIP;
	}
	require(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "making mounts private");
	if (mounts_anew)
		require(mount("none", argv[3], legacy ? "cgroup" : "cgroup2", 0,
			      legacy ? "memory" : NULL) == 0,
			"mount");
	if (!strcmp(argv[1], "own-group"))
		require(mount(argv[2], argv[3], NULL, MS_BIND, NULL) == 0, "bind");
	if (!keeps_the_hosts)
		require(umount2("/sys/fs/cgroup", MNT_DETACH) == 0, "umount");
	execv(argv[4], argv + 4);
	return HARD_ERROR;
}

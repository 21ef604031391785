#include "target/cgroup.h"

#include <mntent.h>
#include <string.h>

#include "target/proc.h"
#include "util/scoped.h"
#include "util/text.h"

static uint64_t read_field(const char *folder, const char *name, const char *key, uint64_t absent)
{
	MW_FREED char *path = mw_format("%s/%s", folder, name);
	MW_FREED char *text = mw_read_small_file(path);

	return text ? mw_proc_field(text, key) : absent;
}

static char *find_mount(bool legacy)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *found = NULL;

	if (!mounts)
		return NULL;
	for (const struct mntent *entry; !found && (entry = getmntent(mounts));)
		if (!strcmp(entry->mnt_type, legacy ? "cgroup" : "cgroup2") &&
		    (!legacy || hasmntopt(entry, "memory")))
			found = mw_strdup(entry->mnt_dir);
	endmntent(mounts);
	return found;
}

struct mw_cgroup mw_cgroup_find(const char *membership)
{
	const char *legacy = membership ? strstr(membership, ":memory:") : NULL;
	const char *unified = membership ? strstr(membership, "0::") : NULL;
	const char *path = legacy || unified ? strchr(legacy ? legacy : unified, '/') : NULL;
	MW_FREED char *mount = path ? find_mount(legacy != NULL) : NULL;
	struct mw_cgroup cgroup = { .legacy = legacy != NULL };

	if (!mount)
		return cgroup;
	cgroup.root_len = strlen(mount);
	cgroup.folder = mw_format("%s%.*s", mount, (int)strcspn(path, "\n"), path);
	/* A container may have just its own group mounted, under the host's name for it. */
	if (access(cgroup.folder, F_OK) != 0)
		cgroup.folder[cgroup.root_len] = '\0';
	return cgroup;
}

const char *mw_cgroup_name(const struct mw_cgroup *cgroup)
{
	return cgroup->folder[cgroup->root_len] ? cgroup->folder + cgroup->root_len : "/";
}

uint64_t mw_cgroup_field(const struct mw_cgroup *cgroup, const char *file, const char *key,
			 uint64_t absent)
{
	return read_field(cgroup->folder, file, key, absent);
}

uint64_t mw_cgroup_oom_kills(const struct mw_cgroup *cgroup)
{
	return mw_cgroup_field(cgroup, cgroup->legacy ? "memory.oom_control" : "memory.events",
			       "oom_kill ", UINT64_MAX);
}

uint64_t mw_cgroup_find_limit(struct mw_cgroup *cgroup)
{
	MW_FREED char *folder = mw_strdup(cgroup->folder);
	uint64_t lowest = MW_CGROUP_UNLIMITED_BYTES;

	for (char *end = folder + strlen(folder); end >= folder + cgroup->root_len;
	     end = strrchr(folder, '/')) {
		*end = '\0';

		uint64_t limit = read_field(
			folder, cgroup->legacy ? "memory.limit_in_bytes" : "memory.max", "", 0);

		if (limit && limit < lowest) {
			lowest = limit;
			cgroup->folder[end - folder] = '\0';
		}
	}
	return lowest;
}

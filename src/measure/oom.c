#include "measure/oom.h"

#include <mntent.h>
#include <string.h>

#include "target/proc.h"
#include "util/text.h"
#include "util/units.h"

/* The first version of cgroups writes "no limit" as a number close to this. */
#define UNLIMITED_BYTES (UINT64_C(1) << 62)

struct cgroup {
	char *folder;
	size_t root_len; /* Of the mount point within folder. */
	bool legacy;
};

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

/* folder stays NULL if there is none. */
static struct cgroup find_cgroup(const char *cgroups)
{
	const char *legacy = cgroups ? strstr(cgroups, ":memory:") : NULL;
	const char *unified = cgroups ? strstr(cgroups, "0::") : NULL;
	const char *path = legacy || unified ? strchr(legacy ? legacy : unified, '/') : NULL;
	MW_FREED char *mount = path ? find_mount(legacy != NULL) : NULL;
	struct cgroup cgroup = { .legacy = legacy != NULL };

	if (!mount)
		return cgroup;
	cgroup.root_len = strlen(mount);
	cgroup.folder = mw_format("%s%.*s", mount, (int)strcspn(path, "\n"), path);
	/* A container may have just its own group mounted, under the host's name for it. */
	if (access(cgroup.folder, F_OK) != 0)
		cgroup.folder[cgroup.root_len] = '\0';
	return cgroup;
}

static uint64_t cgroup_kills(const struct cgroup *cgroup)
{
	return read_field(cgroup->folder, cgroup->legacy ? "memory.oom_control" : "memory.events",
			  "oom_kill ", UINT64_MAX);
}

static uint64_t *known_kills(struct mw_oom *oom, const struct cgroup *cgroup)
{
	return &mw_map_put(&oom->cgroup_kills,
			   mw_hash_bytes(cgroup->folder, strlen(cgroup->folder)))
			->number;
}

void mw_oom_watch(struct mw_oom *oom, const char *cgroups)
{
	struct cgroup cgroup = find_cgroup(cgroups);

	oom->system_kills = read_field("/proc", "vmstat", "oom_kill ", 0);
	if (cgroup.folder)
		*known_kills(oom, &cgroup) = cgroup_kills(&cgroup);
	free(cgroup.folder);
}

/* The lowest limit from the group upwards; leaves folder at the group that sets it. */
static uint64_t find_limit(struct cgroup *cgroup)
{
	MW_FREED char *folder = mw_strdup(cgroup->folder);
	uint64_t lowest = UNLIMITED_BYTES;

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

void mw_oom_explain(struct mw_oom *oom, const struct mw_feed *feed, int32_t pid,
		    const char *cgroups, bool seen_killed)
{
	if (read_field("/proc", "vmstat", "oom_kill ", 0) <= oom->system_kills)
		return;

	struct cgroup cgroup = find_cgroup(cgroups);
	MW_FREED char *folder = cgroup.folder;
	uint64_t kills = folder ? cgroup_kills(&cgroup) : UINT64_MAX;
	const char *verb = seen_killed && kills != UINT64_MAX ? "killed" : "probably killed";

	if (kills != UINT64_MAX) {
		if (kills <= *known_kills(oom, &cgroup))
			return;
		++*known_kills(oom, &cgroup);
	}
	oom->system_kills++;

	uint64_t limit = folder ? find_limit(&cgroup) : UNLIMITED_BYTES;

	if (limit < UNLIMITED_BYTES)
		mw_feed_warn(feed, pid, MW_WARN_OOM_KILL,
			     "The OOM killer %s process %d. Its cgroup %s is limited to %s.", verb,
			     pid, folder[cgroup.root_len] ? folder + cgroup.root_len : "/",
			     mw_show_size((int64_t)limit).text);
	else
		mw_feed_warn(
			feed, pid, MW_WARN_OOM_KILL,
			"The OOM killer %s process %d. No cgroup limit is in sight; the machine has %s.",
			verb, pid,
			mw_show_size(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)).text);
}

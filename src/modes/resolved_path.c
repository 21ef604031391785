#include "modes/resolved_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "util/alloc.h"
#include "util/scoped.h"

enum {
	MAX_LINKS = 40
};

static struct mw_error *failure(const char *path, int cause)
{
	return mw_error_new(cause, "name a file in a folder that exists and that you can write to",
			    "cannot write %s", path);
}

static bool enter(struct mw_resolved_path *place, const char *name, int flags)
{
	int folder = openat(place->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (folder < 0)
		return false;
	if (place->folder >= 0)
		close(place->folder);
	place->folder = folder;
	return true;
}

/* The links of /proc lead to things that have no path; only the kernel can follow them. */
static bool is_in_proc(int folder)
{
	struct statfs system;

	return fstatfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Takes one step along place->name, which holds what is left of the path. */
static struct mw_error *advance(const char *path, struct mw_resolved_path *place, unsigned *links,
				bool *arrived)
{
	MW_FREED char *left = mw_strdup(place->name);
	char *rest = left + strspn(left, "/");
	const char *name = strsep(&rest, "/");
	char target[PATH_MAX] = "";
	struct stat info;

	if (*left == '/' && !enter(place, "/", 0))
		return failure(path, errno);
	if (!*name)
		return failure(path, EISDIR);
	if (rest)
		rest += strspn(rest, "/");

	MW_CLOSED int entry = openat(place->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	bool is_link = entry >= 0 && fstat(entry, &info) == 0 && S_ISLNK(info.st_mode);

	if (is_link && geteuid() == 0 && info.st_uid != 0 && !is_in_proc(place->folder))
		return mw_error_new(0, "name the real file, or a place that only you control",
				    "will not write %s as root: the link '%s' belongs to user %u",
				    path, name, (unsigned)info.st_uid);
	if (is_link && !is_in_proc(place->folder)) {
		if (++*links > MAX_LINKS || readlinkat(entry, "", target, sizeof(target) - 1) < 0)
			return failure(path, ELOOP);
	} else if (rest && !enter(place, name, is_link ? 0 : O_NOFOLLOW)) {
		return failure(path, errno);
	}
	*arrived = !*target && !rest;
	free(place->name);
	place->name = *arrived ? mw_strdup(name)
			       : mw_format("%s%s%s", target, *target && rest ? "/" : "",
					   rest ? rest : "");
	return NULL;
}

struct mw_error *mw_resolved_path_find(const char *path, struct mw_resolved_path *place)
{
	struct mw_error *error = NULL;
	unsigned links = 0;

	*place = (struct mw_resolved_path){ AT_FDCWD, mw_strdup(path) };
	if (*path != '/' && !enter(place, ".", 0))
		return failure(path, errno);
	for (bool arrived = false; !error && !arrived;)
		error = advance(path, place, &links, &arrived);
	return error;
}

void mw_resolved_path_release(struct mw_resolved_path *place)
{
	if (place->folder >= 0)
		close(place->folder);
	free(place->name);
}

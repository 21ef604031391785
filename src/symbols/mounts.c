#include "symbols/mounts.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

#include "target/proc.h"
#include "util/scoped.h"

#define MAX_COPIED_BYTES (16 << 20)

/* Each line of mountinfo starts with an id. */
static void add_ids(struct mw_map *ids, pid_t tid)
{
	MW_FREED char *text = mw_proc_read(tid, "mountinfo", NULL);

	for (const char *line = text; line && *line; line = strchr(line + 1, '\n'))
		mw_map_put(ids, strtoull(line, NULL, 10));
}

void mw_mounts_init(struct mw_mounts *mounts)
{
	*mounts = (struct mw_mounts){ .spare_bytes = MAX_COPIED_BYTES };
	add_ids(&mounts->lasting, getpid());
}

void mw_mounts_release(struct mw_mounts *mounts)
{
	mw_map_clear(&mounts->lasting);
}

static uint64_t mount_of(int fd)
{
	MW_FREED char *name = mw_format("fdinfo/%d", fd);
	MW_FREED char *text = mw_proc_read(getpid(), name, NULL);

	return text ? mw_proc_field(text, "mnt_id:") : 0;
}

static bool may_be_unmounted(const struct mw_mounts *mounts, pid_t tid, uint64_t id)
{
	struct mw_map theirs = { 0 };

	if (!id || mw_map_find(&mounts->lasting, id))
		return false;
	add_ids(&theirs, tid);

	bool seen = mw_map_find(&theirs, id) != NULL;

	mw_map_clear(&theirs);
	return seen;
}

/* Writing past `ulimit -f` raises SIGXFSZ, even in memory. */
static bool may_write(size_t len_bytes)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && len_bytes < limit.rlim_cur;
}

int mw_mounts_copy_file(struct mw_mounts *mounts, pid_t tid, int fd, size_t len_bytes)
{
	if (len_bytes > mounts->spare_bytes || !may_be_unmounted(mounts, tid, mount_of(fd)) ||
	    !may_write(len_bytes))
		return -1;

	int copy = memfd_create("memwatch-module", MFD_CLOEXEC);
	off_t from = 0;

	if (copy < 0 || sendfile(copy, fd, &from, len_bytes) != (ssize_t)len_bytes) {
		mw_drop_fd(&copy);
		return -1;
	}
	mounts->spare_bytes -= len_bytes;
	return copy;
}

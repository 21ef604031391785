/*
 * A file that we keep mapped makes its mount busy, so a program that mounts a file system, runs
 * code from it and unmounts it would fail. Such files are copied, as far as a budget goes.
 */
#ifndef MW_SYMBOLS_MOUNTS_H
#define MW_SYMBOLS_MOUNTS_H

#include <sys/types.h>

#include "util/map.h"

struct mw_mounts {
	struct mw_map lasting; /* The ids of those that we saw at the start. */
	size_t spare_bytes;
};

void mw_mounts_init(struct mw_mounts *mounts);
void mw_mounts_release(struct mw_mounts *mounts);

/* A copy in memory of a file that tid may later unmount; -1 if none is needed or can be made. */
int mw_mounts_copy_file(struct mw_mounts *mounts, pid_t tid, int fd, size_t len_bytes);

#endif

/*
 * The path of the file that an mmap has mapped. glibc's loader maps a whole library, and then the
 * segments of the same file over it, so for those /proc is asked only once.
 */
#ifndef MW_TRACE_MAPPED_PATH_H
#define MW_TRACE_MAPPED_PATH_H

#include <limits.h>
#include <sys/types.h>

#include "core/stacks.h"

struct mw_task;

/* All zeros is none. */
struct mw_last_library {
	pid_t tid;
	int fd;
	uint64_t addr, len_bytes;
	char path[PATH_MAX];
};

bool mw_is_called_by_loader(const struct mw_stacks *stacks, mw_stack_id id);

/* For each mmap that has succeeded; fd is negative for anonymous memory. The caller frees it. */
char *mw_mapped_path(struct mw_last_library *last, const struct mw_stacks *stacks,
		     const struct mw_task *task, int fd);

#endif

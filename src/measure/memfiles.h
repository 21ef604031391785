/*
 * Measures `memfiles`: memfds, tmpfs files, SysV segments and shared anonymous mappings. It keeps
 * that metric up to date by itself; a measurer that uses its figures is added after it.
 */
#ifndef MW_MEASURE_MEMFILES_H
#define MW_MEASURE_MEMFILES_H

#include "trace/measurer.h"

struct mw_measurer *mw_memfiles_new(void);

/*
 * Reads the sizes, unless that has been done in this stop or tick, or has cost too much lately.
 * What changed is sent with MW_F_MORE, so the caller ends the step.
 */
void mw_memfiles_sample(struct mw_measurer *measurer);

/* What is charged to a target's pid; with pid 0, what no process holds. */
uint64_t mw_memfiles_bytes(const struct mw_measurer *measurer, pid_t pid);

/* Whether some figure has changed since the last mw_memfiles_sample. It makes no syscall. */
bool mw_memfiles_may_have_changed(const struct mw_measurer *measurer);

/* Whether a size has been estimated, or read too late. */
bool mw_memfiles_is_estimate(const struct mw_measurer *measurer);

#endif

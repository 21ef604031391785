/* Whether a fork could harm a process. */
#ifndef MW_INSPECT_DUMP_OBSTACLES_H
#define MW_INSPECT_DUMP_OBSTACLES_H

#include "inspect/dump/survey.h"

#define MW_OBSTACLE_SECCOMP                                                                        \
	"it has a seccomp filter (in Docker, unless run with --security-opt seccomp=unconfined)"
#define MW_OBSTACLE_TASKS "it is near its limit of threads and processes"

/*
 * A clause that says why it must not be forked, or NULL. tid is a living thread of it. Copies of
 * other processes may yet come to cost promised_bytes.
 */
const char *mw_obstacle_to_fork(pid_t pid, pid_t tid, const mw_survey *survey,
				int64_t promised_bytes);

/* What a copy costs at the worst, when the process writes to every page. */
int64_t mw_fork_cost_bytes(pid_t tid, const mw_survey *survey);

/* How much of our own memory may go to saved pages. */
int64_t mw_spare_bytes(void);

#endif

/*
 * Waiting for one traced thread, while the tracer serves no other. Each function gives the status
 * of its next stop, which is not consumed, or 0 if none will come.
 */
#ifndef MW_INJECT_NEXT_STOP_H
#define MW_INJECT_NEXT_STOP_H

#include <sys/types.h>

#include "trace/idle_wait.h"

#define MW_NO_STOP_YET (-1)

int mw_next_stop(pid_t tid);

/* MW_NO_STOP_YET once its cgroup is frozen: whoever would thaw it may be waiting for the tracer. */
int mw_next_stop_unless_frozen(pid_t tid);

/* Waits as the tracer does between stops, and gives MW_NO_STOP_YET after a few milliseconds. */
int mw_next_stop_soon(pid_t tid, struct mw_idle_wait *idle);

#endif

/*
 * Stops all threads of an attach at once, and lets them go again. It concerns the threads that are
 * seized: all in exact mode or if an observer has needs_stops, and none otherwise. Call these
 * between steps, not from a hook.
 */
#ifndef MW_TRACE_SUSPEND_H
#define MW_TRACE_SUSPEND_H

#include "target/proc.h"
#include "trace/tracer.h"

/*
 * Returns when every thread of every process is in PTRACE_EVENT_STOP, new ones included, or after a
 * second. The caller may then read their registers, and run them as an observer's hook may.
 */
void mw_tracer_suspend(struct mw_tracer *tracer);
/* The same for one process, while the others run on; for all if pid is 0. */
void mw_tracer_suspend_process(struct mw_tracer *tracer, pid_t pid);

/* Empty unless all its threads are suspended. The caller frees the list. */
mw_pids mw_target_suspended_threads(const struct mw_target *target);

/* They run on, traced. Those that job control had stopped stay stopped. */
void mw_tracer_resume(struct mw_tracer *tracer);

/* They run on, untraced, whether they were suspended or not. */
void mw_tracer_detach(struct mw_tracer *tracer);

#endif

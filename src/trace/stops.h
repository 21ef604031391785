/* What each kind of ptrace stop means, and how a task goes on from it. */
#ifndef MW_TRACE_STOPS_H
#define MW_TRACE_STOPS_H

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "trace/wait.h"

struct mw_task;

/* status is as waitpid gives it. This is PTRACE_EVENT_*, or 0. */
static inline int mw_stop_event(int status)
{
	return status >> 16;
}

static inline bool mw_is_group_stop(int status)
{
	return mw_stop_event(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
}

void mw_stop_handle(struct mw_tracer *tracer, struct mw_stop stop);
void mw_task_resume(struct mw_tracer *tracer, struct mw_task *task, int signal);
void mw_stop_pass(struct mw_tracer *tracer, struct mw_stop stop);
bool mw_task_is_at_entry(const struct mw_task *task);
/* For mw_target.is_returning. The task is measured. */
bool mw_task_will_just_continue(const struct mw_tracer *tracer, const struct mw_task *task);

#endif

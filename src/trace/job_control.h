/* Follows a launched command through job control, to its end. */
#ifndef MW_TRACE_JOB_CONTROL_H
#define MW_TRACE_JOB_CONTROL_H

#include "trace/tracer.h"
#include "trace/wait.h"

struct mw_job_control {
	pid_t command_pid;
	struct mw_job state;
	bool changed; /* During this step. */
};

void mw_job_follow(struct mw_tracer *tracer, struct mw_stop stop);

#endif

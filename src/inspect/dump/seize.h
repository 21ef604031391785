/* Stops all threads of a process that nobody traces. One thread of ours makes all these calls. */
#ifndef MW_INSPECT_DUMP_SEIZE_H
#define MW_INSPECT_DUMP_SEIZE_H

#include "target/proc.h"

struct mw_seizure {
	pid_t pid;
	mw_pids stopped; /* Each is in PTRACE_EVENT_STOP. The first thread comes first. */
	/* They sleep in the kernel, and stop when they wake. Only our thread's end lets them go. */
	mw_pids late;
	bool is_job_stopped;
	uint64_t start_ns; /* Of the pause. */
};

/* 0, or the errno value of the refusal. Release it in either case. */
int mw_seizure_begin(struct mw_seizure *seizure, pid_t pid);
void mw_seizure_release(struct mw_seizure *seizure);

/*
 * An exec or an exit waits until the tracer has reaped the other threads, and PTRACE_SEIZE waits
 * for an exec. So this is for another thread of ours, while the tracing one may be blocked.
 */
void mw_seizure_reap(pid_t pid);

#endif

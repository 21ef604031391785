/* Turns the memory syscalls into events. */
#ifndef MW_TRACE_CALLS_H
#define MW_TRACE_CALLS_H

#include "trace/tree.h"

/* Measures what the call may destroy, and resumes the task. Returns whether its exit is awaited. */
bool mw_call_start(struct mw_tracer *tracer, struct mw_task *task);
/* The same for a call that makes a file. It may block for ever, so it takes no lock. */
void mw_call_start_file(struct mw_tracer *tracer, struct mw_task *task);
void mw_call_record(struct mw_tracer *tracer, struct mw_task *task);
void mw_call_record_early(struct mw_tracer *tracer, struct mw_task *task);
void mw_call_record_killed(struct mw_tracer *tracer, struct mw_task *task);

#endif

/* Why a program's own tracer did not work as it does alone, and the way round. */
#ifndef MW_TRACE_DEBUGGERS_WARNINGS_H
#define MW_TRACE_DEBUGGERS_WARNINGS_H

#include <sys/types.h>

struct mw_tracer;

/* In each, `what` follows the name of tid. Here the cause is our filter, */
void mw_warn_of_debugger(struct mw_tracer *tracer, pid_t tid, const char *what);
/* and here that we trace at all. */
void mw_warn_of_tracing(struct mw_tracer *tracer, pid_t tid, const char *what);

/* After a call that we served has failed with EFAULT: says so if the caller was not at fault. */
void mw_explain_fault(struct mw_tracer *tracer, pid_t tid);

#endif

/* A debugger's wait4 and waitid, which are to tell of its debuggees as well as of its children. */
#ifndef MW_TRACE_DEBUGGERS_WAITS_H
#define MW_TRACE_DEBUGGERS_WAITS_H

#include "trace/debuggers/links.h"

/* At the entry of any native syscall, whose number and arguments the thread holds. */
void mw_waits_enter(struct mw_tracer *tracer, struct mw_proxied *thread);

/* At the exit of a call that mw_waits_enter left running. */
void mw_waits_exit(struct mw_tracer *tracer, struct mw_proxied *thread, int64_t result);

/* The thread is about to get SIGCHLD. If we sent that, it comes to read as the kernel's. */
void mw_waits_explain_signal(const struct mw_proxied *thread);

#endif

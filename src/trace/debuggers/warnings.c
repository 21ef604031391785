#include "trace/debuggers/warnings.h"

#include "target/memory.h"
#include "trace/state.h"

static void warn(struct mw_tracer *tracer, pid_t tid, const char *what, const char *remedy)
{
	MW_FREED char *name = mw_proc_comm(tid);
	struct mw_status status;

	if (tracer->phase != MW_PASSIVE && name && mw_proc_status(tid, &status))
		mw_feed_warn(tracer->setup.feed, status.tgid, MW_WARN_PTRACE_REFUSED, "%s %s. %s",
			     name, what, remedy);
}

void mw_warn_of_debugger(struct mw_tracer *tracer, pid_t tid, const char *what)
{
	warn(tracer, tid, what,
	     "Under its seccomp filter memwatch must stay the tracer; with --no-seccomp it steps aside.");
}

void mw_warn_of_tracing(struct mw_tracer *tracer, pid_t tid, const char *what)
{
	warn(tracer, tid, what,
	     "A thread has one tracer, and that was memwatch. To leave it free, start the program alone and use memwatch --light -p PID.");
}

void mw_explain_fault(struct mw_tracer *tracer, pid_t tid)
{
	if (mw_memory_is_forbidden(tid))
		mw_warn_of_debugger(
			tracer, tid,
			"is not dumpable, so its waits for a tracee and its ptrace calls fail with EFAULT");
}

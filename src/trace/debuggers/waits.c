#include "trace/debuggers/waits.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/restart.h"
#include "target/memory.h"
#include "target/proc.h"
#include "trace/debuggers/identity.h"
#include "trace/debuggers/served_call.h"
#include "trace/debuggers/warnings.h"
#include "util/scoped.h"

#define BY_PIDFD 3 /* P_PIDFD, which older headers lack. */

/* A wait of either kind. */
struct wait_call {
	enum {
		ANY,
		ONE,
		GROUP
	} selects;
	pid_t id;
	int options; /* As for waitid. */
	uint64_t status_addr, info_addr, usage_addr;
};

static pid_t id_of_pidfd(const struct mw_proxied *thread, int fd)
{
	MW_FREED char *name = mw_format("fdinfo/%d", fd);
	MW_FREED char *text = mw_proc_read(thread->tid, name, NULL);

	return text ? mw_id_at_depth((pid_t)mw_proc_field(text, "Pid:"),
				     thread->member_of->namespace_depth)
		    : 0;
}

static pid_t group_of(const struct mw_proxied *thread, pid_t id)
{
	return id ? mw_id_from(thread->tid, id) : getpgid(thread->tid);
}

static struct wait_call decode(const struct mw_proxied *thread)
{
	const uint64_t *arg = thread->arg;
	int first = (int)arg[0];

	if (thread->number == SYS_wait4) {
		struct wait_call call = { ONE, first, (int)arg[2] | WEXITED, arg[1], 0, arg[3] };

		if (first == -1) {
			call.selects = ANY;
		} else if (first <= 0) {
			call.selects = GROUP;
			call.id = group_of(thread, (pid_t)(0U - (unsigned)first));
		}
		return call;
	}

	struct wait_call call = { ONE, (pid_t)arg[1], (int)arg[3], 0, arg[2], arg[4] };

	if (first == P_ALL) {
		call.selects = ANY;
	} else if (first == P_PGID) {
		call.selects = GROUP;
		call.id = group_of(thread, call.id);
	} else if (first != P_PID) {
		call.id = first == BY_PIDFD ? id_of_pidfd(thread, call.id) : 0;
	}
	return call;
}

static bool selects(const struct wait_call *call, pid_t id, pid_t group)
{
	return call->selects == ANY || call->id == (call->selects == ONE ? id : group);
}

static bool selects_a_debuggee(const struct mw_debugger *debugger, const struct wait_call *call)
{
	if (call->selects == ONE)
		return mw_map_find(&debugger->debuggees, (uint64_t)call->id);
	MW_MAP_FOREACH (slot, &debugger->debuggees) {
		const struct mw_proxied *debuggee = slot->pointer;

		if (selects(call, debuggee->link.id, debuggee->link.group))
			return true;
	}
	return false;
}

static siginfo_t describe(const struct mw_proxied *thread, struct mw_wait_report report)
{
	struct mw_status status = { 0 };
	siginfo_t info = { .si_signo = SIGCHLD };

	mw_proc_status(thread->tid, &status);
	info.si_pid = report.id;
	info.si_uid = status.uid;
	if (WIFSTOPPED(report.status)) {
		info.si_code = CLD_TRAPPED;
		info.si_status = report.status >> 8;
	} else if (WIFEXITED(report.status)) {
		info.si_code = CLD_EXITED;
		info.si_status = WEXITSTATUS(report.status);
	} else {
		info.si_code = WCOREDUMP(report.status) ? CLD_DUMPED : CLD_KILLED;
		info.si_status = WTERMSIG(report.status);
	}
	return info;
}

static int64_t deliver(const struct mw_proxied *thread, const struct wait_call *call,
		       struct mw_wait_report report)
{
	static const struct rusage no_usage;
	bool written = !call->status_addr || mw_copy_to_thread(thread->tid, call->status_addr,
							       &report.status, sizeof(int));

	if (call->info_addr) {
		siginfo_t info = describe(thread, report);

		written &= mw_copy_to_thread(thread->tid, call->info_addr, &info, sizeof(info));
	}
	if (call->usage_addr)
		written &= mw_copy_to_thread(thread->tid, call->usage_addr, &no_usage,
					     sizeof(no_usage));
	if (!written)
		return -EFAULT;
	return thread->number == SYS_wait4 ? report.id : 0;
}

/* Hands over the oldest report that the call asks for. A tracee's stops need no WSTOPPED. */
static bool collect(struct mw_tracer *tracer, const struct mw_proxied *thread,
		    const struct wait_call *call, int64_t *result)
{
	struct mw_debugger *debugger = thread->member_of;

	for (size_t i = 0; i < debugger->reports.count; i++) {
		struct mw_wait_report *report = &debugger->reports.items[i];

		if (!selects(call, report->id, report->group) ||
		    !(WIFSTOPPED(report->status) || call->options & WEXITED))
			continue;
		*result = deliver(thread, call, *report);
		if (*result == -EFAULT)
			mw_explain_fault(tracer, thread->tid);
		if (!(call->options & WNOWAIT))
			memmove(report, report + 1,
				(--debugger->reports.count - i) * sizeof(*report));
		return true;
	}
	return false;
}

void mw_waits_enter(struct mw_tracer *tracer, struct mw_proxied *thread)
{
	static const uint64_t for_ever[MW_CALL_ARGS];
	bool childless = thread->childless;
	int64_t result = 0;

	thread->childless = false;
	if (thread->number != SYS_wait4 && thread->number != SYS_waitid)
		return;

	struct wait_call call = decode(thread);

	if (collect(tracer, thread, &call, &result))
		mw_syscall_skip(thread->tid, result);
	else if (childless && !(call.options & WNOHANG) &&
		 selects_a_debuggee(thread->member_of, &call) &&
		 mw_served_call_replace(thread, SYS_ppoll, for_ever))
		thread->call = MW_SERVED_SLEEP; /* Unlike a stop, it lets signals in. */
	else
		thread->call = MW_SERVED_WAIT;
}

static void start_again(struct mw_proxied *thread, enum mw_restart_code how)
{
	mw_served_call_return(thread, how);
	/* Only on the way to a signal or a trap does the kernel look at such a result. */
	ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
}

/* The kernel tells a parent of its child's group stop. Its tracer hears of that from us. */
static bool took_a_stop_twice(const struct mw_proxied *thread, int64_t result)
{
	const struct wait_call call = decode(thread);
	const struct mw_memory memory = mw_memory_of(thread->tid);
	const struct mw_map *debuggees = &thread->member_of->debuggees;
	siginfo_t info;
	int status = 0;

	if (!(call.options & WSTOPPED) || call.options & WNOWAIT)
		return false;
	if (thread->number == SYS_wait4)
		return mw_map_find(debuggees, (uint64_t)result) &&
		       mw_memory_read(memory, call.status_addr, &status, sizeof(status)) &&
		       WIFSTOPPED(status);
	return mw_memory_read(memory, call.info_addr, &info, sizeof(info)) &&
	       info.si_code == CLD_STOPPED && mw_map_find(debuggees, (uint64_t)info.si_pid);
}

/* The kernel knows of no child that the wait is for, but there is a debuggee. */
static void wait_on(struct mw_proxied *thread, const struct wait_call *call)
{
	if (call->options & WNOHANG) {
		mw_served_call_return(thread, 0); /* waitid has cleared its siginfo. */
		return;
	}
	thread->childless = true;
	start_again(thread, MW_RESTARTSYS);
}

void mw_waits_exit(struct mw_tracer *tracer, struct mw_proxied *thread, int64_t result)
{
	bool is_cut_short = thread->call == MW_SERVED_SLEEP || result == MW_RESTARTSYS;

	if (thread->member_of && (is_cut_short || result == -ECHILD)) {
		struct wait_call call = decode(thread);

		if (collect(tracer, thread, &call, &result)) {
			mw_served_call_return(thread, result);
			return;
		}
		if (!is_cut_short && selects_a_debuggee(thread->member_of, &call))
			wait_on(thread, &call);
	} else if (thread->member_of && result >= 0 && took_a_stop_twice(thread, result)) {
		start_again(thread, MW_RESTARTNOINTR);
	}
	if (thread->call == MW_SERVED_SLEEP)
		start_again(thread, MW_RESTARTSYS);
}

void mw_waits_explain_signal(const struct mw_proxied *thread)
{
	const struct mw_debugger *debugger = thread->member_of;
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &info) != 0 || info.si_code != SI_USER ||
	    info.si_pid != (debugger->namespace_depth ? 0 : getpid()))
		return;
	info = describe(thread, debugger->signalled);
	if (info.si_code == CLD_TRAPPED) {
		info.si_code = info.si_status >> 8 == PTRACE_EVENT_STOP ? CLD_STOPPED : CLD_TRAPPED;
		info.si_status &= 0x7f;
	}
	ptrace(PTRACE_SETSIGINFO, thread->tid, 0, &info);
}

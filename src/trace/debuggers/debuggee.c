/*
 * Shares the stops of a thread between the tracer and the thread's debugger. The tracer has most
 * stops first, and the thread is held when the tracer restarts it, so that it never stands still
 * with the mapping lock. Those before a call has begun go to the debugger first, which may change
 * the call.
 */
#include "trace/debuggers/debuggee.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "trace/debuggers/attach_request.h"
#include "trace/debuggers/call_step.h"
#include "trace/debuggers/identity.h"
#include "trace/debuggers/waits.h"
#include "trace/debuggers/warnings.h"
#include "trace/launch.h"
#include "trace/state.h"
#include "trace/stops.h"
#include "trace/syscall_info.h"
#include "util/compat.h"

#define SYSCALL_TRAP (SIGTRAP | 0x80)

void mw_debuggee_signal(const struct mw_proxied *thread, int signal)
{
	syscall(SYS_tkill, thread->tid, signal);
}

static bool wants_event(const struct mw_debug_link *link, int event)
{
	return link->options & UINT64_C(1) << event;
}

static bool is_stepping(const struct mw_debug_link *link)
{
	return link->debugger && link->request != PTRACE_CONT && link->request != PTRACE_SYSCALL;
}

static int syscall_status(const struct mw_debug_link *link)
{
	return W_STOPCODE(link->options & PTRACE_O_TRACESYSGOOD ? SYSCALL_TRAP : SIGTRAP);
}

static void hold(struct mw_proxied *thread, int status)
{
	thread->link.held = true;
	thread->link.interrupted = thread->link.wants_trap = false;
	thread->link.group = getpgid(thread->tid);
	mw_link_report(thread, status);
}

/* request is the tracer's; the thread stops as often as anyone needs. */
static bool restart(struct mw_proxy *proxy, struct mw_proxied *thread, int request, int signal)
{
	const struct mw_debug_link *link = &thread->link;
	pid_t tid = thread->tid;

	/* Any stop uses up an interrupt that was pending. */
	if (link->interrupted)
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	if (request == PTRACE_CONT || request == PTRACE_DETACH) {
		request = link->debugger ? link->request : PTRACE_CONT;
		if (thread->call || (thread->member_of && request == PTRACE_CONT))
			request = PTRACE_SYSCALL;
	}
	thread->status = 0;
	thread->shown = false;
	if (request == PTRACE_CONT && !link->debugger && !thread->refused)
		mw_proxied_remove(proxy, thread);
	return ptrace(request, tid, 0, (long)signal) == 0;
}

/* What the debugger is to hear of a stop that the tracer is done with; 0 if nothing. */
static int status_to_report(struct mw_proxied *thread)
{
	const struct mw_debug_link *link = &thread->link;
	int status = thread->status;
	int event = mw_stop_event(status);

	if (!link->debugger || !status || event == PTRACE_EVENT_SECCOMP)
		return 0;
	if (mw_is_group_stop(status))
		return link->seized ? status : W_STOPCODE(WSTOPSIG(status));
	if (event == PTRACE_EVENT_STOP)
		return link->wants_trap ? status : 0;
	if (event)
		return wants_event(link, event) ? status : 0;
	if (WSTOPSIG(status) != SYSCALL_TRAP)
		return status;
	if (is_stepping(link))
		return mw_call_step_end(thread) ? W_STOPCODE(SIGTRAP) : 0;
	return link->request == PTRACE_SYSCALL ? syscall_status(link) : 0;
}

/* Its parent does not wait for such a stop, since it takes itself for its tracer. */
static bool stops_itself_in_vain(const struct mw_proxied *thread, int signal)
{
	struct mw_status status;
	siginfo_t info;

	return thread->refused && signal == SIGSTOP && mw_proc_status(thread->tid, &status) &&
	       ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &info) == 0 &&
	       info.si_pid == mw_id_at_depth(status.tgid, mw_namespace_depth(status.tgid));
}

static int waiting_event(pid_t tid, int flags)
{
	siginfo_t info = { 0 };

	waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL | flags);
	return mw_stop_event(W_STOPCODE(info.si_status));
}

/*
 * Injected syscalls end at a stop that no wait has taken, and only a restart would withdraw it. If
 * a SIGKILL puts the exit's in its place just then, that one is skipped.
 */
static void take_leftover_stop(pid_t tid)
{
	if (waiting_event(tid, WNOWAIT) == PTRACE_EVENT_STOP &&
	    waiting_event(tid, 0) == PTRACE_EVENT_EXIT)
		ptrace(PTRACE_CONT, tid, 0, 0);
}

bool mw_proxy_restart(struct mw_tracer *tracer, pid_t tid, int request, int signal)
{
	struct mw_proxied *thread = mw_proxied_find(&tracer->proxy, tid);

	tracer->queue.is_resumed |= tid == mw_wait_current_tid(&tracer->queue);
	if (!thread)
		return ptrace(request, tid, 0, (long)signal) == 0;
	if (stops_itself_in_vain(thread, signal)) {
		thread->refused = false;
		signal = 0;
	}

	int status = status_to_report(thread);

	if (!status)
		return restart(&tracer->proxy, thread, request, signal);
	thread->our_request = request == PTRACE_LISTEN ? PTRACE_CONT : request;
	take_leftover_stop(tid);
	hold(thread, status);
	return true;
}

static void go_on(struct mw_tracer *tracer, struct mw_proxied *thread, int signal)
{
	if (thread->our_request) {
		restart(&tracer->proxy, thread, thread->our_request, signal);
		return;
	}

	const struct mw_stop stop = { thread->tid, thread->status };

	thread->shown = true;
	if (tracer->phase == MW_PASSIVE)
		mw_stop_pass(tracer, stop);
	else
		mw_stop_handle(tracer, stop);
}

void mw_debuggee_resume(struct mw_tracer *tracer, struct mw_proxied *thread, int request,
			int signal)
{
	mw_link_withdraw(thread);
	if (mw_call_step_repeats(thread, request, signal)) {
		hold(thread, W_STOPCODE(SIGTRAP));
		return;
	}
	if (request == PTRACE_LISTEN) {
		thread->link.wants_trap = true;
		thread->our_request = request;
	} else {
		thread->link.request = request;
	}
	go_on(tracer, thread, signal);
}

void mw_debuggee_detach(struct mw_tracer *tracer, struct mw_proxied *thread, int signal)
{
	bool held = thread->link.held;

	mw_link_break(thread);
	/* It traps again before it runs, and says whether job control still holds it. */
	if (thread->group_stopped)
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	if (held)
		go_on(tracer, thread, signal);
}

/* The signal of a stop stays with the thread until a wait has collected that stop. */
static int uncollected_signal(const struct mw_proxied *thread)
{
	const struct mw_debugger *debugger = thread->link.debugger;
	int status = thread->status;

	for (size_t i = 0; i < debugger->reports.count; i++)
		if (debugger->reports.items[i].id == thread->link.id && !mw_stop_event(status) &&
		    WSTOPSIG(status) != SYSCALL_TRAP)
			return WSTOPSIG(status);
	return 0;
}

/* A thread of the debugger has ended: what it traced goes free. */
static void release_debuggees(struct mw_tracer *tracer, const struct mw_debugger *debugger,
			      pid_t ended)
{
	mw_pids tids = { 0 };

	MW_MAP_FOREACH (slot, &debugger->debuggees) {
		const struct mw_proxied *thread = slot->pointer;

		if (!debugger->threads.count || thread->link.attacher == ended)
			MW_VEC_PUSH(&tids, thread->tid);
	}
	for (size_t i = 0; i < tids.count; i++) {
		struct mw_proxied *thread = mw_proxied_find(&tracer->proxy, tids.items[i]);

		if (!thread || !thread->link.debugger)
			continue;
		if (thread->link.options & PTRACE_O_EXITKILL)
			mw_debuggee_signal(thread, SIGKILL);
		mw_debuggee_detach(tracer, thread, uncollected_signal(thread));
	}
	MW_VEC_FREE(&tids);
}

static void remove_thread(struct mw_tracer *tracer, struct mw_proxied *thread)
{
	struct mw_debugger *debugger = thread->link.debugger;
	struct mw_debugger *own = thread->member_of;
	pid_t tid = thread->tid;

	mw_proxied_remove(&tracer->proxy, thread);
	if (debugger)
		mw_debugger_drop_if_idle(&tracer->proxy, debugger);
	if (own) {
		release_debuggees(tracer, own, tid);
		mw_debugger_drop_if_idle(&tracer->proxy, own);
	}
}

static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return (pid_t)message;
}

static void link_child(struct mw_tracer *tracer, struct mw_proxied *parent, pid_t tid)
{
	struct mw_proxied *child = mw_link_make(&tracer->proxy, tid, parent->link);

	parent->link.message = (uint64_t)child->link.id;
	child->link.wants_trap = child->link.seized;
	if (!child->link.seized)
		mw_debuggee_signal(child, SIGSTOP);
	/* A passive tracer does not keep a child in its first stop until its parent's. */
	else if (tracer->phase == MW_PASSIVE)
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
}

static void on_clone(struct mw_tracer *tracer, struct mw_proxied *parent, int event)
{
	struct mw_debugger *own = parent->member_of;
	const struct mw_task *task = mw_map_pointer(&tracer->tree.tasks, (uint64_t)parent->tid);
	pid_t tid = event_message(parent->tid);
	struct mw_status status;

	if (!mw_is_our_tracee(tid) || !mw_proc_status(tid, &status))
		return;
	if (own && status.tgid == own->pid)
		mw_debugger_add_thread(&tracer->proxy, own, tid);
	else if (own)
		mw_debugger_wake(own);
	/* We took CLONE_UNTRACED out of the call, but it still holds for the debugger. */
	if (task && task->restore_untraced) {
		parent->status = 0;
		return;
	}
	if (wants_event(&parent->link, event) && !mw_proxy_is_debugged(&tracer->proxy, tid))
		link_child(tracer, parent, tid);
	if (event == PTRACE_EVENT_VFORK && wants_event(&parent->link, PTRACE_EVENT_VFORK_DONE))
		ptrace(PTRACE_SETOPTIONS, parent->tid, 0,
		       MW_PTRACE_OPTIONS | MW_FILTER_OPTIONS | PTRACE_O_TRACEVFORKDONE);
}

/* The thread that executed takes the id of the first, which ends without a word. */
static void follow_exec(struct mw_tracer *tracer, pid_t pid)
{
	pid_t former = event_message(pid);
	struct mw_proxied *thread = mw_proxied_find(&tracer->proxy, former);
	struct mw_proxied *first = mw_proxied_find(&tracer->proxy, pid);

	if (thread)
		thread->link.message = (uint64_t)thread->link.id;
	if (!former || former == pid)
		return;
	if (first)
		remove_thread(tracer, first);
	if (!thread)
		return;

	struct mw_debugger *debugger = thread->link.debugger;

	mw_map_remove(&tracer->proxy.threads, (uint64_t)former);
	mw_map_put(&tracer->proxy.threads, (uint64_t)pid)->pointer = thread;
	thread->tid = pid;
	if (!debugger)
		return;

	struct mw_debug_link link = thread->link;

	mw_link_break(thread);
	mw_link_make(&tracer->proxy, pid, link);
	thread->link.request = link.request;
	thread->link.message = link.message;
}

static void on_exec(struct mw_tracer *tracer, struct mw_proxied *thread)
{
	const struct mw_debug_link *link = &thread->link;

	thread->refused = false;
	if (!link->debugger)
		return;
	/* Alone it would have been denied them, and we must not lend ours to its debugger. */
	if (!link->privileged && mw_exec_raised_privileges(thread->tid, link->debugger->pid)) {
		mw_warn_of_debugger(
			tracer, link->debugger->pid,
			"lost the process that it traced, which ran a privileged program");
		mw_link_break(thread);
	} else if (!link->seized && !wants_event(link, PTRACE_EVENT_EXEC)) {
		mw_debuggee_signal(thread, SIGTRAP);
	}
}

/* Returns whether the tracer is not to see the stop now. */
static bool on_syscall(struct mw_tracer *tracer, struct mw_proxied *thread)
{
	const struct mw_debug_link *link = &thread->link;
	struct mw_syscall_info info = { 0 };

	mw_syscall_info_read(thread->tid, &info);
	if (info.op == MW_SYSCALL_INFO_EXIT) {
		if (thread->call == MW_SERVED_ATTACH)
			mw_attach_request_finish(tracer, thread, info.exit.rval);
		else if (thread->call)
			mw_waits_exit(tracer, thread, info.exit.rval);
		thread->call = MW_SERVED_NONE;
		return false;
	}
	if (info.op == MW_SYSCALL_INFO_SECCOMP) {
		if (thread->shown || info.seccomp.ret_data == tracer->filter_tag ||
		    !wants_event(link, PTRACE_EVENT_SECCOMP))
			return false;
		hold(thread, thread->status);
		return true;
	}
	if (info.op != MW_SYSCALL_INFO_ENTRY)
		return false;
	if (!thread->shown && link->debugger && link->request == PTRACE_SYSCALL) {
		hold(thread, syscall_status(link));
		return true;
	}
	if (thread->member_of && info.arch == mw_arch_native()->audit) {
		thread->number = info.entry.nr;
		memcpy(thread->arg, info.entry.args, sizeof(thread->arg));
		mw_waits_enter(tracer, thread);
	}
	restart(&tracer->proxy, thread, PTRACE_CONT, 0);
	return true;
}

/* For the debugger to wait for. Alone, a tracer would get one even if it ignores SIGCHLD. */
static bool leaves_a_zombie(const struct mw_debug_link *link)
{
	return link->is_child && !mw_ignores_signal(link->debugger->pid, SIGCHLD);
}

bool mw_proxy_take(struct mw_tracer *tracer, struct mw_stop stop)
{
	int event = mw_stop_event(stop.status);

	if (!tracer->proxy.threads.count)
		return false;
	if (event == PTRACE_EVENT_EXEC)
		follow_exec(tracer, stop.tid);

	struct mw_proxied *thread = mw_proxied_find(&tracer->proxy, stop.tid);

	if (!thread)
		return false;
	mw_link_withdraw(thread); /* A SIGKILL has ended the stop that it was held in. */
	if (!WIFSTOPPED(stop.status)) {
		if (thread->link.debugger && !leaves_a_zombie(&thread->link))
			mw_link_report(thread, stop.status);
		remove_thread(tracer, thread);
		return false;
	}
	if (thread->member_of)
		mw_debugger_drop_if_idle(&tracer->proxy, thread->member_of);
	thread->status = stop.status;
	thread->our_request = 0;
	thread->group_stopped |= mw_is_group_stop(stop.status);
	if (event == PTRACE_EVENT_SECCOMP || WSTOPSIG(stop.status) == SYSCALL_TRAP)
		return on_syscall(tracer, thread);
	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
	    event == PTRACE_EVENT_CLONE)
		on_clone(tracer, thread, event);
	else if (event == PTRACE_EVENT_EXEC)
		on_exec(tracer, thread);
	else if (!event && WSTOPSIG(stop.status) == SIGCHLD && thread->member_of)
		mw_waits_explain_signal(thread);
	else if (!event && WSTOPSIG(stop.status) == SIGTRAP)
		mw_call_step_explain_trap(thread);
	return false;
}

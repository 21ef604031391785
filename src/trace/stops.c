#include "trace/stops.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "trace/calls.h"
#include "trace/clone_exec.h"
#include "trace/init_signals.h"
#include "trace/state.h"
#include "trace/syscall_info.h"
#include "util/compat.h"

#define SYSCALL_TRAP (SIGTRAP | 0x80)

static int signal_to_pass(struct mw_stop stop)
{
	const int signal = WSTOPSIG(stop.status);

	if (mw_stop_event(stop.status) || signal == SYSCALL_TRAP ||
	    mw_init_would_ignore(stop.tid, signal))
		return 0;
	return signal;
}

/* Reads the call at a syscall or seccomp stop; returns MW_SYSCALL_INFO_*. */
static int read_call(const struct mw_tracer *tracer, pid_t tid, struct mw_call *call)
{
	struct mw_syscall_info info = { 0 };

	if (!mw_syscall_info_read(tid, &info) || !info.op)
		return MW_SYSCALL_INFO_NONE;
	if (info.op == MW_SYSCALL_INFO_EXIT) {
		call->failed = info.exit.is_error;
		call->result = info.arch == mw_arch_native()->audit ? (uint64_t)info.exit.rval
								    : (uint32_t)info.exit.rval;
		return info.op;
	}
	*call = (struct mw_call){ 0 };
	/* A filter of the program's own asks for a tracer; alone, the program would have none. */
	if (info.op == MW_SYSCALL_INFO_SECCOMP && info.seccomp.ret_data != tracer->filter_tag &&
	    !mw_proxy_allowed_call(&tracer->proxy, tid)) {
		mw_syscall_skip(tid, -ENOSYS);
		return info.op;
	}
	memcpy(call->arg, info.entry.args, sizeof(call->arg));
	mw_syscalls_decode(&tracer->syscalls, info.arch, info.entry.nr, call);
	return info.op;
}

/* Under a debugger of its own, it would not die without us either. */
static bool must_leave_to_die(const struct mw_tracer *tracer, pid_t tid, int signal)
{
	return mw_init_would_die_of(tid, signal) && !mw_proxy_is_debugged(&tracer->proxy, tid);
}

static void pass(struct mw_tracer *tracer, struct mw_stop stop)
{
	struct mw_task task = { .tid = stop.tid };

	mw_job_follow(tracer, stop);
	if (!WIFSTOPPED(stop.status))
		return;
	if (mw_stop_event(stop.status) == PTRACE_EVENT_SECCOMP &&
	    read_call(tracer, stop.tid, &task.call) == MW_SYSCALL_INFO_SECCOMP)
		mw_clone_prepare(&task);
	if (task.call.sys == MW_SYS_PTRACE)
		mw_proxy_request(tracer, stop.tid);

	const int signal = signal_to_pass(stop);

	if (must_leave_to_die(tracer, stop.tid, signal))
		mw_proxy_restart(tracer, stop.tid, PTRACE_DETACH, 0);
	else if (!tracer->filtered && stop.tid != tracer->job.command_pid)
		ptrace(PTRACE_DETACH, stop.tid, 0, (long)signal);
	else if (mw_is_group_stop(stop.status))
		mw_proxy_restart(tracer, stop.tid, PTRACE_LISTEN, 0);
	else
		mw_proxy_restart(tracer, stop.tid, PTRACE_CONT, signal);
}

void mw_stop_pass(struct mw_tracer *tracer, struct mw_stop stop)
{
	if (!mw_proxy_take(tracer, stop))
		pass(tracer, stop);
}

bool mw_task_is_at_entry(const struct mw_task *task)
{
	struct mw_syscall_info info = { 0 };

	mw_syscall_info_read(task->tid, &info);
	return info.op == MW_SYSCALL_INFO_ENTRY || info.op == MW_SYSCALL_INFO_SECCOMP;
}

/* Outside a call it must not: under the filter, the next would stop twice at its entry. */
static bool awaits_exit(const struct mw_task *task)
{
	return task->call.sys != MW_SYS_NONE ||
	       (task->process->execed && !task->process->runs_ahead);
}

static bool is_unwanted(const struct mw_tracer *tracer, const struct mw_task *task)
{
	const struct mw_traced_space *space = task->process->space;

	if (task->wanted || (tracer->attached && !tracer->attach.holds_tasks))
		return true;
	if (!space)
		return !tracer->filtered && !task->may_attach;
	return mw_attach_must_leave_free(tracer, task->process);
}

void mw_task_resume(struct mw_tracer *tracer, struct mw_task *task, int signal)
{
	bool every_call =
		!tracer->filtered && (tracer->exact || task->may_attach || task->watched_calls);

	task->held = false;
	if (!awaits_exit(task) && is_unwanted(tracer, task)) {
		/* If this fails the task has been killed, and its death is still ours to take. */
		if (ptrace(PTRACE_DETACH, task->tid, 0, (long)signal) != 0)
			return;
		mw_task_set_seized(tracer, task, false);
		if (task->wanted)
			mw_handover_give(tracer, task);
		return;
	}
	/* Any stop uses up an interrupt that was pending. */
	if (mw_is_suspending(tracer, task) || task->wanted)
		ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	mw_proxy_restart(tracer, task->tid,
			 awaits_exit(task) || every_call ? PTRACE_SYSCALL : PTRACE_CONT, signal);
}

bool mw_task_will_just_continue(const struct mw_tracer *tracer, const struct mw_task *task)
{
	return tracer->filtered && tracer->phase == MW_FOLLOWING && !tracer->proxy.threads.count &&
	       task->process->space->task_count == 1;
}

static void on_call_exit(struct mw_tracer *tracer, struct mw_task *task)
{
	if (task->process->execed)
		mw_exec_finish(tracer, task);
	if (task->call.sys == MW_SYS_PTRACE) {
		mw_handover_exit(tracer, task);
	} else if (task->call.sys != MW_SYS_NONE) {
		mw_clone_restore_flags(task);
		mw_call_record(tracer, task);
	} else {
		mw_task_resume(tracer, task, 0);
	}
}

/* No operation of seccomp has PR_SET_SECCOMP's number. Under a filter, strict mode is refused. */
static void announce_sandbox(struct mw_tracer *tracer, const struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	const uint64_t *arg = task->call.arg;
	const bool is_prctl = (uint32_t)arg[0] == PR_SET_SECCOMP;
	const bool is_strict = is_prctl ? arg[1] == SECCOMP_MODE_STRICT
					: (uint32_t)arg[0] == SECCOMP_SET_MODE_STRICT;
	const bool is_filter = is_prctl ? arg[1] == SECCOMP_MODE_FILTER
					: (uint32_t)arg[0] == SECCOMP_SET_MODE_FILTER;

	for (size_t i = 0; !tracer->saw_sandbox && i < tracer->tree.spaces.count; i++)
		tracer->tree.spaces.items[i]->target.lacks_sandbox = false;
	tracer->saw_sandbox = true;
	if (space && space->begun && (is_strict ? !tracer->filtered : is_filter && arg[2]))
		MW_NOTIFY(tracer, sandbox, &space->target, task->tid, is_strict ? 0 : arg[2]);
}

static void on_syscall(struct mw_tracer *tracer, struct mw_task *task)
{
	int op = read_call(tracer, task->tid, &task->call);

	task->at_entry = op == MW_SYSCALL_INFO_ENTRY;
	if (op == MW_SYSCALL_INFO_NONE)
		return; /* It has been killed, and will stop again on its way out. */
	if (op == MW_SYSCALL_INFO_EXIT) {
		on_call_exit(tracer, task);
		return;
	}
	task->watched_calls -= task->watched_calls > 0;
	if (task->call.sys == MW_SYS_PTRACE && !tracer->filtered) {
		mw_handover_enter(tracer, task);
		return;
	}
	if (task->call.sys == MW_SYS_PTRACE) {
		task->call.sys = MW_SYS_NONE;
		mw_proxy_request(tracer, task->tid);
	}
	if (task->call.sys == MW_SYS_MSEAL) {
		task->call.sys = MW_SYS_NONE;
		if (task->process->space)
			task->process->space->mappings.has_seals = true;
	}
	if (task->call.sys == MW_SYS_SANDBOX) {
		task->call.sys = MW_SYS_NONE;
		announce_sandbox(tracer, task);
	}
	/* A munmap of nothing can only fail. The agent wakes us with one. */
	if (task->call.sys == MW_SYS_MUNMAP && !task->call.arg[1]) {
		task->call.sys = MW_SYS_NONE;
		tracer->drain_wanted = true;
	}
	if (task->call.sys != MW_SYS_NONE) {
		if (!is_unwanted(tracer, task))
			mw_clone_prepare(task);
		if (task->process->space && tracer->exact && !is_unwanted(tracer, task)) {
			mw_mapping_lock_enter(tracer, task);
			if (task->is_vforked && !task->name)
				mw_task_announce(tracer, task);
			return;
		}
		task->call.sys = MW_SYS_NONE;
	}
	mw_task_resume(tracer, task, 0);
}

static void measure_exit(struct mw_tracer *tracer, struct mw_task *task, int status)
{
	struct mw_traced_process *process = task->process;
	struct mw_traced_space *space = process->space;

	if (space) {
		mw_call_record_killed(tracer, task);
		mw_mapping_lock_leave(tracer, task);
		mw_task_announce(tracer, task);
		if (status == SIGKILL && space->living_count == 1)
			MW_MEASURE(tracer, killed, process->pid, task->tid);
		if (space->living_count == 1 && !task->exiting) {
			mw_title_before_exit(tracer, process);
			mw_traced_space_before_end(tracer, space);
		} else {
			MW_MEASURE(tracer, before_thread_end, &space->target);
			if (space->users == process)
				MW_MEASURE(tracer, thread_exit, &space->target, task->tid);
		}
		if (space->begun && space->users == process && !process->next_user)
			MW_NOTIFY(tracer, exit, &space->target, task->tid, status,
				  space->living_count == 1 && !task->exiting);
		if (space->living_count == 1 && !task->exiting)
			mw_traced_space_release_files(tracer, task);
	}
	task->call.sys = MW_SYS_NONE;
	process->execed = false;
	mw_task_mark_exiting(task);
	task->held = false;
}

static void on_exit_stop(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_process *process = task->process;
	unsigned long status = 0;

	ptrace(PTRACE_GETEVENTMSG, task->tid, 0, &status);
	measure_exit(tracer, task, (int)status);
	/* Traced, a thread that has been joined would stay in /proc until we had taken its death.
	 */
	if (task->tid != process->pid && (task->next || task->previous) &&
	    mw_proxy_restart(tracer, task->tid, PTRACE_DETACH, 0)) {
		mw_task_remove(tracer, task);
		return;
	}
	mw_proxy_restart(
		tracer, task->tid,
		tracer->attached && !tracer->attach.holds_tasks ? PTRACE_DETACH : PTRACE_CONT, 0);
	/* It will not stop again, so no suspension or detach may wait for it. */
	if (tracer->attached)
		mw_task_set_seized(tracer, task, false);
}

/* The parent of a vfork cannot stop before its child has executed, so that child runs on. */
static bool may_suspend(const struct mw_task *task)
{
	return task->process->space && task->process->space->users == task->process;
}

static void on_trap(struct mw_tracer *tracer, struct mw_task *task, int status)
{
	if (task->is_new)
		mw_clone_first_stop(tracer, task);
	if (mw_is_suspending(tracer, task) && may_suspend(task)) {
		task->suspended = true;
		task->group_stopped = mw_is_group_stop(status);
		tracer->tree.suspended_count++;
	} else if (mw_is_group_stop(status) && !is_unwanted(tracer, task)) {
		task->held = false;
		mw_proxy_restart(tracer, task->tid, PTRACE_LISTEN, 0);
	} else if (mw_is_suspending(tracer, task) && task->process->space) {
		task->held = false;
		ptrace(PTRACE_CONT, task->tid, 0, 0);
	} else {
		mw_task_resume(tracer, task, 0);
	}
}

static void on_death(struct mw_tracer *tracer, struct mw_stop stop)
{
	struct mw_task *task = mw_map_pointer(&tracer->tree.tasks, (uint64_t)stop.tid);
	struct mw_traced_process *process =
		mw_map_pointer(&tracer->tree.processes, (uint64_t)stop.tid);

	/* The kernel reports a process's first thread after all its others. */
	if (!process && task && !task->previous && !task->next)
		process = task->process;
	if (process)
		mw_process_exit(tracer, process, &stop.status);
	else if (task)
		mw_task_remove(tracer, task);
	mw_map_remove(&tracer->tree.unannounced, (uint64_t)stop.tid);
}

/* Only the tracer of its first thread hears of a process's death, so without that it ends now. */
static void leave_to_die(struct mw_tracer *tracer, struct mw_task *task, int signal)
{
	struct mw_traced_process *process = task->process;
	const bool is_first = task->tid == process->pid;
	const int status = W_EXITCODE(0, signal);

	for (struct mw_task *other = process->tasks; is_first && other; other = other->next)
		if (other != task)
			mw_task_mark_exiting(other);
	measure_exit(tracer, task, status);
	/* If this fails the task has been killed, and its death is still ours to take. */
	if (!mw_proxy_restart(tracer, task->tid, PTRACE_DETACH, 0))
		return;
	mw_task_set_seized(tracer, task, false);
	if (!is_first && (task->next || task->previous)) {
		mw_task_remove(tracer, task);
		return;
	}
	mw_poll_note_dying(&tracer->poll, process->pid);
	mw_process_exit(tracer, process, &status);
}

static void on_signal(struct mw_tracer *tracer, struct mw_task *task, int signal)
{
	if (must_leave_to_die(tracer, task->tid, signal)) {
		leave_to_die(tracer, task, signal);
		return;
	}
	/* A crash handler may be about to make a process that attaches to this one. */
	if (signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL ||
	    signal == SIGFPE)
		task->watched_calls = MW_WATCHED_CALLS;
	mw_task_resume(tracer, task, signal);
}

static void dispatch(struct mw_tracer *tracer, struct mw_task *task, int status)
{
	task->held = true;
	tracer->tree.suspended_count -= task->suspended;
	task->suspended = false;
	switch (mw_stop_event(status)) {
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
	case PTRACE_EVENT_CLONE:
		mw_clone_event(tracer, task, mw_stop_event(status));
		break;
	case PTRACE_EVENT_EXIT:
		on_exit_stop(tracer, task);
		break;
	case PTRACE_EVENT_STOP:
		on_trap(tracer, task, status);
		break;
	default:
		if (mw_stop_event(status) == PTRACE_EVENT_SECCOMP ||
		    WSTOPSIG(status) == SYSCALL_TRAP)
			on_syscall(tracer, task);
		else
			on_signal(tracer, task,
				  signal_to_pass((struct mw_stop){ task->tid, status }));
	}
}

/* A thread that is not measured, once let go, will not be heard of again. */
static void forget(struct mw_tracer *tracer, struct mw_task *task)
{
	if (task->previous || task->next)
		mw_task_remove(tracer, task);
	else
		mw_process_exit(tracer, task->process, NULL);
}

void mw_stop_handle(struct mw_tracer *tracer, struct mw_stop stop)
{
	if (mw_proxy_take(tracer, stop))
		return;

	uint64_t start_ns = mw_tracer_clock(tracer);
	struct mw_task *task = mw_map_pointer(&tracer->tree.tasks, (uint64_t)stop.tid);
	struct mw_traced_process *execed =
		mw_stop_event(stop.status) == PTRACE_EVENT_EXEC
			? mw_map_pointer(&tracer->tree.processes, (uint64_t)stop.tid)
			: NULL;

	mw_job_follow(tracer, stop);
	if (!WIFSTOPPED(stop.status)) {
		on_death(tracer, stop);
	} else if (execed) {
		mw_exec_event(tracer, execed);
	} else if (task) {
		dispatch(tracer, task, stop.status);
		task = mw_map_pointer(&tracer->tree.tasks, (uint64_t)stop.tid);
		if (task && !task->seized && !task->process->space)
			forget(tracer, task);
	} else if (mw_stop_event(stop.status) == PTRACE_EVENT_STOP) {
		/* A child may stop before its parent has told of it. The low bits keep its signal.
		 */
		mw_map_put(&tracer->tree.unannounced, (uint64_t)stop.tid)->number =
			(start_ns & ~UINT64_C(0xff)) | (uint64_t)WSTOPSIG(stop.status);
	} else {
		mw_map_remove(&tracer->tree.unannounced, (uint64_t)stop.tid);
		pass(tracer, stop);
	}
	if (tracer->attached)
		mw_attach_charge_stop(tracer, stop.tid, start_ns);
}

#include "trace/clone_exec.h"

#include <sched.h>
#include <sys/ptrace.h>

#include "target/maps.h"
#include "target/memory.h"
#include "target/proc.h"
#include "trace/debuggers/identity.h"
#include "trace/privileges.h"
#include "trace/state.h"
#include "trace/stops.h"
#include "util/compat.h"

#define CLONE3_PARENT_TID_OFFSET 24 /* In the kernel's struct clone_args. */

/* A parent that is killed in the midst of a fork never tells of its child. */
#define ANNOUNCE_TIMEOUT_NS MW_SECOND

static uint64_t flags_of(pid_t tid, const struct mw_call *call)
{
	uint64_t flags = 0;

	if (call->sys == MW_SYS_VFORK)
		return CLONE_VM | CLONE_VFORK;
	if (call->sys == MW_SYS_CLONE)
		return call->arg[0];
	if (call->sys == MW_SYS_CLONE3)
		mw_memory_read(mw_memory_of(tid), call->arg[0], &flags, sizeof(flags));
	return flags;
}

uint64_t mw_clone_flags(const struct mw_task *task)
{
	return flags_of(task->tid, &task->call);
}

static bool set_untraced(const struct mw_task *task, bool untraced)
{
	uint64_t flags = flags_of(task->tid, &task->call) & ~(uint64_t)CLONE_UNTRACED;
	struct mw_regset regset;

	flags |= untraced ? CLONE_UNTRACED : 0;
	if (task->call.sys == MW_SYS_CLONE3)
		return ptrace(PTRACE_POKEDATA, task->tid, task->call.arg[0], flags) == 0;
	if (!mw_regset_read(task->tid, &regset))
		return false;
	/* Where the result takes the argument's register, there is nothing to restore. */
	if (untraced && regset.arch->arg_slots[0] == regset.arch->result_slot)
		return true;
	mw_regset_set(&regset, regset.arch->arg_slots[0], flags);
	return mw_regset_write(task->tid, &regset);
}

/*
 * A child with our filter and no tracer would see its memory calls fail, so we trace it anyway.
 * Without the filter we must see it ask for the threads that we have.
 */
void mw_clone_prepare(struct mw_task *task)
{
	if (task->call.sys == MW_SYS_CLONE || task->call.sys == MW_SYS_CLONE3)
		task->restore_untraced = flags_of(task->tid, &task->call) & CLONE_UNTRACED &&
					 set_untraced(task, false);
}

void mw_clone_restore_flags(struct mw_task *task)
{
	if (task->restore_untraced)
		set_untraced(task, true);
	task->restore_untraced = false;
}

/* In light mode the entry of the call was not seen, but its registers are still in place. */
static void recover_call(const struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_regset regset;

	if (task->call.sys != MW_SYS_NONE || !mw_regset_read(task->tid, &regset))
		return;
	for (size_t i = 0; i < MW_COUNT(task->call.arg); i++)
		task->call.arg[i] = mw_regset_get(&regset, regset.arch->arg_slots[i]);
	mw_syscalls_decode(&tracer->syscalls, regset.arch->audit,
			   mw_regset_get(&regset, regset.arch->syscall_slot), &task->call);
}

static struct mw_task *add_new_task(struct mw_tracer *tracer, struct mw_traced_process *process,
				    pid_t tid)
{
	struct mw_task *task = mw_task_add(tracer, process, tid);

	task->is_new = true;
	mw_task_set_seized(tracer, task, true);
	mw_stop_hints_note(&tracer->queue.hints, tid, mw_now_ns());
	return task;
}

static void check_copy(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	struct mw_statm statm;

	if (!mw_tracer_read_statm(tracer, &space->target, &statm))
		return;
	if (statm.size_bytes != mw_core_mapped_bytes(tracer->setup.feed->core, space->target.pid))
		mw_mappings_resync(
			tracer, space,
			&(struct mw_cause){ .stack = mw_tracer_label(tracer, MW_LABEL_UNEXPLAINED),
					    .flags = MW_F_MORE });
	MW_MEASURE(tracer, begin, &space->target, statm.rss_bytes);
}

static struct mw_task *add_child(struct mw_tracer *tracer, const struct mw_task *parent, pid_t tid,
				 uint64_t flags)
{
	struct mw_traced_process *process = parent->process;

	if (flags & CLONE_THREAD)
		return add_new_task(tracer, process, tid);
	if (!process->space || tracer->setup.options->no_children)
		return add_new_task(tracer, mw_process_add_unmeasured(tracer, tid), tid);
	if (flags & CLONE_VM)
		return add_new_task(tracer,
				    mw_process_add(tracer, tid, process, process->pid, MW_F_SHARED),
				    tid);
	mw_traced_space_drain(tracer, process->space);

	struct mw_traced_process *child =
		mw_process_add(tracer, tid, process, process->pid, MW_F_FORKED);
	struct mw_task *task = add_new_task(tracer, child, tid);

	task->forked_from = process->pid;
	check_copy(tracer, child->space);
	return task;
}

static void tell_thread_start(struct mw_tracer *tracer, const struct mw_task *starter, pid_t tid,
			      uint64_t flags)
{
	struct mw_thread_start start = { .starter_tid = starter->tid, .tid = tid };

	if (flags & CLONE_PARENT_SETTID && starter->call.sys == MW_SYS_CLONE)
		start.tid_addr = starter->call.arg[2];
	else if (flags & CLONE_PARENT_SETTID)
		mw_memory_read(mw_memory_of(starter->tid),
			       starter->call.arg[0] + CLONE3_PARENT_TID_OFFSET, &start.tid_addr,
			       sizeof(start.tid_addr));
	MW_MEASURE(tracer, thread_start, &starter->process->space->target, &start);
}

static void serve_unannounced(struct mw_tracer *tracer, pid_t tid)
{
	const struct mw_map_slot *slot = mw_map_find(&tracer->tree.unannounced, (uint64_t)tid);

	if (!slot)
		return;

	int status = W_STOPCODE(PTRACE_EVENT_STOP << 8 | (int)(slot->number & 0xff));

	mw_map_remove(&tracer->tree.unannounced, (uint64_t)tid);
	mw_stop_handle(tracer, (struct mw_stop){ tid, status });
}

/* A child that is known, and whose first stop has not been served, reaches it at once. */
static void await_first_stop(struct mw_tracer *tracer, pid_t tid)
{
	siginfo_t info = { 0 };
	struct mw_stop queued;

	if (mw_map_find(&tracer->tree.unannounced, (uint64_t)tid))
		return;
	if (mw_wait_take_queued(&tracer->queue, tid, &queued)) {
		mw_stop_handle(tracer, queued);
		return;
	}
	for (uint64_t end_ns = mw_now_ns() + ANNOUNCE_TIMEOUT_NS;
	     !info.si_pid && mw_now_ns() < end_ns;) {
		if (waitid(P_PID, (id_t)tid, &info,
			   WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
			return;
		if (!info.si_pid)
			mw_idle_wait_for_signal(&tracer->queue.idle, ANNOUNCE_TIMEOUT_NS);
	}
	if (info.si_code == CLD_TRAPPED &&
	    waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL) == 0 && info.si_pid)
		mw_stop_handle(tracer, (struct mw_stop){ tid, W_STOPCODE(info.si_status) });
}

void mw_clone_event(struct mw_tracer *tracer, struct mw_task *parent, int event)
{
	unsigned long message = 0;
	pid_t tid = ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &message) == 0 ? (pid_t)message : 0;

	recover_call(tracer, parent);
	if (tid && !mw_map_find(&tracer->tree.tasks, (uint64_t)tid) && mw_is_our_tracee(tid)) {
		uint64_t flags = flags_of(parent->tid, &parent->call);
		struct mw_status status;

		/* The memory of a process that is not dumpable cannot be read. */
		if (!flags && parent->call.sys == MW_SYS_CLONE3 && mw_proc_status(tid, &status))
			flags = status.tgid != tid            ? CLONE_THREAD
				: event == PTRACE_EVENT_VFORK ? CLONE_VM
							      : 0;

		struct mw_task *child = add_child(tracer, parent, tid, flags);

		/* clone3 has its flags in memory, where the parent restores them if it is shared.
		 */
		child->restore_untraced = parent->restore_untraced &&
					  !(parent->call.sys == MW_SYS_CLONE3 && flags & CLONE_VM);
		child->is_vforked = event == PTRACE_EVENT_VFORK && tracer->filtered;
		child->may_attach = parent->restore_untraced;
		child->watched_calls = flags & CLONE_THREAD ? 0 : MW_WATCHED_CALLS;
		if (child->restore_untraced)
			child->call = parent->call;
		/* An observer copies its state from the parent, which must not exec or exit first.
		 */
		if (child->forked_from && tracer->setup.observers.count)
			await_first_stop(tracer, tid);
		serve_unannounced(tracer, tid);
		if (flags & CLONE_THREAD && parent->process->space)
			tell_thread_start(tracer, parent, tid, flags);
	}
	mw_clone_restore_flags(parent);
	parent->call.sys = MW_SYS_NONE;
	mw_task_resume(tracer, parent, 0);
	if (parent->process->space)
		mw_mapping_lock_leave(tracer, parent);
}

void mw_clone_first_stop(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	const struct mw_traced_process *parent =
		mw_map_pointer(&tracer->tree.processes, (uint64_t)task->forked_from);

	task->is_new = false;
	mw_clone_restore_flags(task);
	task->call.sys = MW_SYS_NONE;
	if (!space)
		return;
	if (space->begun) {
		if (!task->is_vforked)
			mw_task_announce(tracer, task);
		MW_NOTIFY(tracer, thread, &space->target, task->tid, true);
	} else if (parent && parent->space && parent->space->begun) {
		space->target.is_returning = mw_task_will_just_continue(tracer, task);
		MW_NOTIFY(tracer, fork, &parent->space->target, &space->target, task->tid);
		space->target.is_returning = false;
		mw_traced_space_announce(tracer, space);
	}
}

static void adopt(struct mw_tracer *tracer, pid_t tid)
{
	struct mw_status status = { .tgid = tid };

	mw_proc_status(tid, &status);

	struct mw_traced_process *process =
		mw_map_pointer(&tracer->tree.processes, (uint64_t)status.tgid);

	if (process || status.tgid != tid || tracer->setup.options->no_children) {
		add_new_task(tracer, process ? process : mw_process_add_unmeasured(tracer, tid),
			     tid);
	} else {
		process = mw_process_add(tracer, tid, NULL, status.parent, 0);
		add_new_task(tracer, process, tid);
		mw_mappings_load(tracer, process->space, MW_LABEL_UNEXPLAINED);
	}
	serve_unannounced(tracer, tid);
}

void mw_clone_adopt_unannounced(struct mw_tracer *tracer, uint64_t now_ns)
{
	mw_pids overdue = { 0 };

	MW_MAP_FOREACH (slot, &tracer->tree.unannounced)
		if (slot->number + ANNOUNCE_TIMEOUT_NS < now_ns)
			MW_VEC_PUSH(&overdue, (pid_t)slot->key);
	for (size_t i = 0; i < overdue.count; i++)
		adopt(tracer, overdue.items[i]);
	MW_VEC_FREE(&overdue);
}

/* Of a process that is not dumpable, stat hides the stack, and gives 1 for the code. */
static bool is_in_loader(struct mw_proc_starts starts, uint64_t pc)
{
	return starts.stack && (pc < starts.code || pc >= starts.code_end);
}

/* They can judge only a file that has been read: one that the last program had too. */
static bool observers_ignore_loader(const struct mw_tracer *tracer,
				    const struct mw_traced_process *process, uint64_t pc)
{
	struct mw_module *loader = NULL;
	struct mw_vma vma;

	if (tracer->setup.observers.count && mw_proc_vma_at(process->pid, pc, &vma))
		loader = mw_image_find_module(process->space->target.image, vma.inode,
					      vma.end - vma.start);
	for (size_t i = 0; i < tracer->setup.observers.count; i++) {
		struct mw_observer *observer = tracer->setup.observers.items[i];

		if (!loader || (observer->needs_loader && observer->needs_loader(observer, loader)))
			return false;
	}
	return true;
}

/*
 * A loader stops at a memory call before any of the program's code runs, so it may work while we
 * read /proc. That code could change its title or its root, or delete its file.
 */
static bool may_run_ahead(const struct mw_tracer *tracer, const struct mw_traced_process *process,
			  struct mw_proc_starts starts)
{
	struct mw_regs regs;

	return process->space && tracer->filtered && tracer->phase == MW_FOLLOWING &&
	       !mw_proxy_is_debugged(&tracer->proxy, process->pid) &&
	       mw_regs_read(process->pid, &regs) && is_in_loader(starts, regs.pc) &&
	       observers_ignore_loader(tracer, process, regs.pc);
}

/* Whichever thread called execve now has the process's id, and all the others are gone. */
void mw_exec_event(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	const struct mw_proc_starts starts =
		process->space ? mw_proc_starts(process->pid) : (struct mw_proc_starts){ 0 };
	const bool runs_ahead = may_run_ahead(tracer, process, starts) &&
				mw_proxy_restart(tracer, process->pid, PTRACE_CONT, 0);
	struct mw_task *task = mw_process_exec(tracer, process);

	mw_task_set_seized(tracer, task, true);
	process->execed = process->space != NULL;
	process->runs_ahead = runs_ahead;
	if (process->space) {
		mw_mappings_load_with(tracer, process->space, MW_LABEL_IMAGE, starts);
		mw_privileges_check_exec(tracer, process);
		/* Only an observer, which may inject calls, needs a stop at an exit. */
		if (tracer->filtered && !tracer->setup.observers.count)
			mw_exec_finish(tracer, task);
	}
	if (!runs_ahead)
		mw_task_resume(tracer, task, 0);
}

void mw_exec_finish(struct mw_tracer *tracer, struct mw_task *task)
{
	task->process->execed = false;
	if (tracer->phase == MW_DETACHING)
		return;
	task->process->space->target.debugged = mw_proxy_is_debugged(&tracer->proxy, task->tid);
	mw_traced_space_begin(tracer, task->process->space, &task->tid, 1);
	mw_traced_space_announce(tracer, task->process->space);
}

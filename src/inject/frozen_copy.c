#include "inject/frozen_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "inject/next_stop.h"
#include "target/cgroup.h"
#include "util/clock.h"
#include "util/scoped.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define EVENT_SHIFT 8
#define NAP_NS (100 * MW_US)
#define PATIENCE_NS (20 * MW_SECOND)

/* These came with Linux 5.3, 5.9 and 5.15, and have one number on every processor. */
#define NR_PIDFD_OPEN 434
#define NR_CLOSE_RANGE 436
#define NR_PROCESS_MRELEASE 448
#define CLOSE_RANGE_UNSHARES 2

#define CALL(copy, tid, number, ...) call(copy, tid, number, (const uint64_t[6]){ __VA_ARGS__ })

static void nap(void)
{
	const struct timespec time = mw_timespec(NAP_NS);

	nanosleep(&time, NULL);
}

/* Only SIGSTOP can arrive. The added thread takes it on behalf of the whole target. */
static bool run_to_syscall_stop(struct mw_frozen_copy *copy, pid_t tid)
{
	for (int status = 0; status != SYSCALL_STOP;) {
		long signal = status == SIGSTOP && tid == copy->parent.tid ? SIGSTOP : 0;
		unsigned long child = 0;

		status = ptrace(PTRACE_SYSCALL, tid, 0, signal) ? 0 : mw_next_stop(tid);
		if (!status || (status < NSIG && status != SIGSTOP))
			return false;
		if (status >> EVENT_SHIFT == PTRACE_EVENT_CLONE &&
		    ptrace(PTRACE_GETEVENTMSG, tid, 0, &child) == 0)
			copy->pid = (pid_t)child;
	}
	return true;
}

/* Brings the copy or the added thread to the entry of a syscall. */
static bool enter(struct mw_frozen_copy *copy, pid_t tid, long number, const uint64_t args[6])
{
	struct mw_regset regs;

	if (!mw_regset_read(tid, &regs))
		return false;
	regs.word[regs.arch->pc_slot] = copy->parent.detour.child_pc;
	regs.word[regs.arch->syscall_slot] = UINT64_MAX; /* No restart of what it was doing. */
	regs.word[mw_injector_native()->number_slot] = (uint64_t)number;
	for (size_t i = 0; i < MW_COUNT(regs.arch->arg_slots); i++)
		regs.word[regs.arch->arg_slots[i]] = args[i];
	return mw_regset_write(tid, &regs) && run_to_syscall_stop(copy, tid);
}

static int64_t call(struct mw_frozen_copy *copy, pid_t tid, long number, const uint64_t args[6])
{
	struct mw_regset regs;

	if (!enter(copy, tid, number, args) || !run_to_syscall_stop(copy, tid) ||
	    !mw_regset_read(tid, &regs))
		return -ESRCH;
	return (int64_t)regs.word[regs.arch->result_slot];
}

/* Until its tracer has waited for a task that has ended, nobody else can. */
static void await_end(pid_t tid)
{
	for (uint64_t start_ns = mw_now_ns(); mw_now_ns() - start_ns < PATIENCE_NS; nap()) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | __WALL) != 0 ||
		    (info.si_pid && info.si_code != CLD_TRAPPED))
			return;
		if (info.si_pid)
			ptrace(PTRACE_CONT, tid, 0, 0);
	}
}

/* The thread is in a stop, and the copy has ended. Run by us, it exits even under job control. */
static void end_parent(struct mw_frozen_copy *copy)
{
	const struct mw_spawned *parent = &copy->parent;

	if (copy->pid)
		CALL(copy, parent->tid, SYS_wait4, UINT64_MAX, 0, MW_DETOUR_WAIT_FLAGS | WNOHANG);
	if (enter(copy, parent->tid, SYS_exit, (const uint64_t[6]){ 0 }))
		mw_memory_write(copy->target_memory, parent->detour.addr, parent->covered,
				parent->detour.len_bytes);
	ptrace(PTRACE_CONT, parent->tid, 0, 0);
	await_end(parent->tid);
}

int mw_frozen_copy_make(struct mw_frozen_copy *copy, const struct mw_target *target,
			const pid_t *stopped, size_t stopped_count)
{
	struct mw_remote *remote = mw_remote_new(target, stopped, stopped_count);

	*copy = (struct mw_frozen_copy){ .target_pid = target->pid,
					 .target_memory = mw_memory_of(stopped[0]) };

	int cause = mw_memory_open(&copy->target_memory, O_RDWR)
			    ? mw_remote_spawn(remote, &copy->parent)
			    : errno;

	mw_remote_free(remote);
	if (!cause) {
		/* A table that is shared holds no descriptor open that the target closes. */
		int64_t result = mw_next_stop(copy->parent.tid)
					 ? CALL(copy, copy->parent.tid, SYS_clone, CLONE_FILES)
					 : -ESRCH;

		copy->inner_pid = (pid_t)result;
		if (copy->pid)
			return 0;
		cause = result < 0 ? (int)-result : ESRCH;
		end_parent(copy);
	}
	mw_memory_close(&copy->target_memory);
	return cause;
}

/* The shared table would outlast an exit or an exec of the target. */
static void close_descriptors(struct mw_frozen_copy *copy)
{
	if (CALL(copy, copy->pid, NR_CLOSE_RANGE, 0, UINT32_MAX, CLOSE_RANGE_UNSHARES) == 0 ||
	    CALL(copy, copy->pid, SYS_unshare, CLONE_FILES) != 0)
		return;

	mw_pids fds = { 0 };

	mw_proc_descriptors(copy->pid, &fds);
	for (size_t i = 0; i < fds.count; i++)
		CALL(copy, copy->pid, SYS_close, (uint64_t)fds.items[i]);
	MW_VEC_FREE(&fds);
}

void mw_frozen_copy_isolate(struct mw_frozen_copy *copy, const struct mw_maps *maps)
{
	/* If we traced it, an exit, an exec or a SIGSTOP of the target would wait for us. */
	if (ptrace(PTRACE_DETACH, copy->parent.tid, 0, 0) != 0)
		await_end(copy->parent.tid);
	mw_proc_offer_to_oom_killer(copy->pid);
	if (!mw_next_stop(copy->pid))
		return;
	close_descriptors(copy);
	CALL(copy, copy->pid, SYS_setsid, 0);
	CALL(copy, copy->pid, SYS_prctl, PR_SET_NAME, copy->parent.detour.name_addr);
	/* A mapping holds its file open, and with it a lock. */
	for (size_t i = 0; i < maps->vmas.count; i++) {
		const struct mw_vma *vma = &maps->vmas.items[i];

		if (vma->flags & MW_F_SHARED)
			CALL(copy, copy->pid, SYS_munmap, vma->start, vma->end - vma->start);
	}

	siginfo_t info;

	/* A tracer that waits for any task must not come upon this stop. */
	waitid(P_PID, (id_t)copy->pid, &info, WSTOPPED | WNOHANG | __WALL);
	ptrace(PTRACE_SETOPTIONS, copy->pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT);
}

enum copy_state {
	LIVES,
	AT_EXIT,
	ENDED
};

static enum copy_state state_of(pid_t copy)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, (id_t)copy, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
	    (info.si_pid && info.si_code != CLD_TRAPPED))
		return ENDED;
	return info.si_status >> EVENT_SHIFT == PTRACE_EVENT_EXIT ? AT_EXIT : LIVES;
}

/* Once it is killed its memory may be taken away, before it has run again. */
bool mw_frozen_copy_lives(pid_t copy)
{
	struct mw_status status;

	return state_of(copy) == LIVES && !(mw_proc_status(copy, &status) && status.is_killed);
}

/* Of one that is exiting. Older kernels' OOM reaper does so at once for its victims. */
static void free_memory(pid_t copy)
{
	MW_CLOSED int fd = (int)syscall(NR_PIDFD_OPEN, copy, 0);

	syscall(NR_PROCESS_MRELEASE, fd, 0);
}

void mw_frozen_copy_kill(const struct mw_frozen_copy *copy)
{
	if (state_of(copy->pid) != ENDED && kill(copy->pid, SIGKILL) == 0)
		free_memory(copy->pid);
}

/* Its end is reported when its memory has gone, and stays ours. */
static void await_copy(pid_t copy)
{
	const uint64_t start_ns = mw_now_ns();

	for (enum copy_state state;
	     (state = state_of(copy)) != ENDED && mw_now_ns() - start_ns < PATIENCE_NS; nap()) {
		if (state == AT_EXIT) {
			free_memory(copy);
			ptrace(PTRACE_CONT, copy, 0, 0);
		}
	}
}

static bool has_parent_thread(const struct mw_frozen_copy *copy)
{
	MW_FREED char *name = mw_format("task/%d/stat", (int)copy->parent.tid);
	MW_CLOSED int fd = mw_proc_open(copy->target_pid, name);

	return fd >= 0;
}

/* Its id may have gone to another thread since, but no other stands in that code. */
static bool seize_parent(const struct mw_frozen_copy *copy)
{
	const struct mw_spawned *parent = &copy->parent;
	struct mw_regs regs;

	/* A filter that has come since would meet the call that the interrupt restarts. */
	if (!has_parent_thread(copy) || mw_proc_has_seccomp(parent->tid) ||
	    ptrace(PTRACE_SEIZE, parent->tid, 0, PTRACE_O_TRACESYSGOOD))
		return false;
	ptrace(PTRACE_INTERRUPT, parent->tid, 0, 0);

	int status = mw_next_stop(parent->tid);

	if (status >> EVENT_SHIFT == PTRACE_EVENT_STOP && mw_regs_read(parent->tid, &regs) &&
	    regs.pc - parent->detour.addr < parent->detour.len_bytes)
		return true;
	if (ptrace(PTRACE_DETACH, parent->tid, 0, status < NSIG ? (long)status : 0L) != 0)
		await_end(parent->tid);
	return false;
}

bool mw_frozen_copy_end(struct mw_frozen_copy *copy)
{
	struct mw_status status;

	/* Should it have become an orphan, whoever reaps it sees no failure. */
	if (mw_cgroup_is_frozen(copy->pid) || !mw_frozen_copy_lives(copy->pid) ||
	    !enter(copy, copy->pid, SYS_exit_group, (const uint64_t[6]){ 0 }) ||
	    ptrace(PTRACE_CONT, copy->pid, 0, 0) != 0)
		mw_frozen_copy_kill(copy);
	await_copy(copy->pid);

	const bool holds_parent = !mw_cgroup_is_frozen(copy->parent.tid) && seize_parent(copy);

	await_end(copy->pid);
	if (holds_parent)
		end_parent(copy);
	mw_memory_close(&copy->target_memory);
	return has_parent_thread(copy) || !mw_proc_status(copy->pid, &status) ||
	       status.state != 'Z' || status.parent != copy->target_pid;
}

void mw_frozen_copy_reap(const struct mw_frozen_copy *copy, const struct mw_target *target,
			 const pid_t *stopped, size_t stopped_count)
{
	for (size_t i = 0; i < stopped_count; i++)
		if (mw_proc_has_seccomp(stopped[i]))
			return;

	struct mw_remote *remote = mw_remote_new(target, stopped, stopped_count);

	MW_REMOTE_CALL(remote, SYS_wait4, (uint64_t)copy->inner_pid, 0, __WCLONE | WNOHANG);
	mw_remote_free(remote);
}

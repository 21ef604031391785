#include "inject/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "arch/inject.h"
#include "inject/cave.h"
#include "inject/next_stop.h"
#include "inject/thread_state.h"
#include "target/memory.h"
#include "target/proc.h"
#include "unwind/code.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define EVENT_SHIFT 8
#define FRAGILE_MAX_BYTES (16 << 10)
#define NO_FD UINT64_MAX

struct mw_remote {
	const struct mw_target *target;
	const struct mw_injector *injector;
	const pid_t *stopped;
	size_t stopped_count;
	struct mw_memory memory;

	/* The thread that is on a detour, or 0, and what it had before. */
	pid_t tid;
	struct mw_regset saved;
	uint64_t signal_mask;
	struct iovec fragile;
	struct mw_detour detour;
	uint8_t covered[MW_DETOUR_MAX_BYTES];

	bool is_alone;     /* It is its process's only thread. */
	bool is_reporting; /* It is stopped at the entry of a call that may be replaced. */
	uint64_t held_fd;
	pid_t child; /* It runs in the detour, which therefore stays. */
	bool saw_group_stop, owes_sigstop;
	bool gone, is_frozen;
};

struct mw_remote *mw_remote_new(const struct mw_target *target, const pid_t *stopped,
				size_t stopped_count)
{
	struct mw_remote *remote = mw_alloc(1, sizeof(*remote));

	remote->target = target;
	remote->injector = mw_injector_native();
	remote->stopped = stopped;
	remote->stopped_count = stopped_count;
	remote->memory = mw_memory_of(stopped[0]);
	remote->held_fd = NO_FD;
	return remote;
}

void mw_remote_free(struct mw_remote *remote)
{
	if (!remote)
		return;
	mw_remote_rest(remote);
	mw_memory_close(&remote->memory);
	free(remote);
}

const pid_t *mw_remote_threads(const struct mw_remote *remote, size_t *count)
{
	*count = remote->stopped_count;
	return remote->stopped;
}

size_t mw_remote_read_some(struct mw_remote *remote, uint64_t addr, void *out, size_t len_bytes)
{
	if (!mw_memory_open(&remote->memory, O_RDWR))
		return 0;
	return mw_memory_read_some(remote->memory, addr, out, len_bytes);
}

bool mw_remote_read(struct mw_remote *remote, uint64_t addr, void *out, size_t len_bytes)
{
	return mw_memory_open(&remote->memory, O_RDWR) &&
	       mw_memory_read(remote->memory, addr, out, len_bytes);
}

bool mw_remote_write(struct mw_remote *remote, uint64_t addr, const void *bytes, size_t len_bytes)
{
	return mw_memory_open(&remote->memory, O_RDWR) &&
	       mw_memory_write(remote->memory, addr, bytes, len_bytes);
}

/* A frozen thread is left stopped on its detour, which it finishes by itself after the thaw. */
static int next_stop(struct mw_remote *remote)
{
	int status = MW_NO_STOP_YET;

	if (remote->is_alone && remote->target->idle && !remote->target->attached)
		status = mw_next_stop_soon(remote->tid, remote->target->idle);
	if (status == MW_NO_STOP_YET)
		status = remote->detour.spawns ? mw_next_stop(remote->tid)
					       : mw_next_stop_unless_frozen(remote->tid);
	if (status != MW_NO_STOP_YET)
		return status;
	remote->is_frozen = remote->gone = true;
	ptrace(PTRACE_INTERRUPT, remote->tid, 0, 0);
	return mw_next_stop(remote->tid);
}

/* Lets the thread run to its next stop. Signals are blocked, but for SIGSTOP, which we put off. */
static int advance(struct mw_remote *remote, int request)
{
	int status = remote->gone || ptrace(request, remote->tid, 0, 0) ? 0 : next_stop(remote);
	int event = status >> EVENT_SHIFT;
	unsigned long child = 0;

	if (event == PTRACE_EVENT_STOP && (status & UINT8_MAX) != SIGTRAP)
		remote->saw_group_stop = true;
	if (status == SIGSTOP)
		remote->owes_sigstop = true;
	if (event == PTRACE_EVENT_CLONE && ptrace(PTRACE_GETEVENTMSG, remote->tid, 0, &child) == 0)
		remote->child = (pid_t)child;
	if (event == PTRACE_EVENT_EXIT || event == PTRACE_EVENT_EXEC)
		remote->gone = true;
	return remote->gone ? 0 : status;
}

/*
 * Brings the thread to a PTRACE_EVENT_STOP, which comes before any signal and any instruction. Only
 * there are all its registers true, and only from there does an interrupted syscall restart.
 */
static bool settle(struct mw_remote *remote)
{
	if (remote->gone || ptrace(PTRACE_INTERRUPT, remote->tid, 0, 0) != 0)
		return false;
	/* This fails if the thread is still running, and then the interrupt alone stops it. */
	ptrace(PTRACE_CONT, remote->tid, 0, 0);

	int status = next_stop(remote);

	if (status >> EVENT_SHIFT == PTRACE_EVENT_STOP && (status & UINT8_MAX) != SIGTRAP)
		remote->saw_group_stop = true;
	return !remote->gone && status >> EVENT_SHIFT == PTRACE_EVENT_STOP;
}

/* As a child is at its first stop. The exit of a call that has succeeded may do as well. */
static bool is_settled(const struct mw_remote *remote)
{
	siginfo_t info = { 0 };

	if (ptrace(PTRACE_GETSIGINFO, remote->tid, 0, &info) != 0)
		return false;
	if (info.si_code == SYSCALL_STOP)
		return remote->target->is_returning && !remote->injector->hides_register;
	return info.si_code == (PTRACE_EVENT_STOP << EVENT_SHIFT | SIGTRAP);
}

static bool is_syscall(struct mw_remote *remote, uint64_t addr)
{
	uint8_t code[sizeof(remote->injector->syscall)];

	return mw_remote_read(remote, addr, code, remote->injector->syscall_bytes) &&
	       !memcmp(code, remote->injector->syscall, remote->injector->syscall_bytes);
}

static bool is_at_syscall(struct mw_remote *remote, uint64_t pc)
{
	return is_syscall(remote, pc - remote->injector->syscall_bytes) || is_syscall(remote, pc);
}

/*
 * A thread that is at a syscall anyway has the least to lose: no restartable sequence, say. If none
 * will do, it sets *cause.
 */
static pid_t choose_thread(struct mw_remote *remote, uint64_t *pcs, int *cause)
{
	const struct mw_injector *injector = remote->injector;
	pid_t chosen = 0;
	bool at_syscall = false;

	for (size_t i = 0; i < remote->stopped_count; i++) {
		struct mw_regset regs;

		if (!mw_regset_read(remote->stopped[i], &regs) || regs.arch != mw_arch_native())
			continue;
		pcs[i] = regs.word[regs.arch->pc_slot];
		/* io_uring's threads never run the program's code, and have no address in it. */
		if (at_syscall || !pcs[i])
			continue;
		if (injector->is_streaming && injector->is_streaming(remote->stopped[i])) {
			*cause = MW_REMOTE_STREAMS;
		} else {
			chosen = remote->stopped[i];
			at_syscall = i + 1 < remote->stopped_count && is_at_syscall(remote, pcs[i]);
		}
	}
	return chosen;
}

static void save_fragile(struct mw_remote *remote)
{
	long regset = remote->injector->fragile_regset;

	remote->fragile = (struct iovec){ 0 };
	if (!regset || is_at_syscall(remote, remote->saved.word[remote->saved.arch->pc_slot]))
		return;
	remote->fragile = (struct iovec){ mw_alloc(1, FRAGILE_MAX_BYTES), FRAGILE_MAX_BYTES };
	if (ptrace(PTRACE_GETREGSET, remote->tid, regset, &remote->fragile) != 0)
		remote->fragile.iov_len = 0;
}

static bool write_detour(struct mw_remote *remote, const uint64_t *pcs)
{
	struct mw_detour *detour = &remote->detour;

	errno = ESRCH;
	if (remote->gone || (!is_settled(remote) && !settle(remote)) ||
	    !mw_regset_read(remote->tid, &remote->saved) ||
	    ptrace(PTRACE_GETSIGMASK, remote->tid, sizeof(uint64_t), &remote->signal_mask) != 0)
		return false;

	uint64_t *pc = &remote->saved.word[remote->saved.arch->pc_slot];

	if (!remote->target->is_returning)
		*pc = mw_thread_resume_pc(remote->tid, *pc);
	detour->addr =
		mw_cave_find(remote->target->image, remote->tid, *pc, pcs, remote->stopped_count);
	errno = mw_image_code_count(remote->target->image) ? ENOSPC : ESRCH;
	if (!detour->addr)
		return false;
	remote->injector->detour(&remote->saved, remote->signal_mask, detour);
	return mw_remote_read(remote, detour->addr, remote->covered, detour->len_bytes) &&
	       mw_remote_write(remote, detour->addr, detour->bytes, detour->len_bytes);
}

/* What we have put off, the tracer now meets as soon as it resumes the thread. */
static void hand_back(struct mw_remote *remote)
{
	if (remote->owes_sigstop)
		syscall(SYS_tkill, remote->tid, SIGSTOP);
	if (remote->saw_group_stop)
		ptrace(PTRACE_INTERRUPT, remote->tid, 0, 0);
	remote->owes_sigstop = remote->saw_group_stop = false;
	remote->tid = 0;
}

static bool borrow_thread(struct mw_remote *remote)
{
	for (size_t i = 0; i < remote->stopped_count; i++) {
		if (mw_thread_dispatches_syscalls(remote->stopped[i])) {
			errno = MW_REMOTE_DISPATCHES;
			return false;
		}
	}

	MW_FREED uint64_t *pcs = mw_alloc(remote->stopped_count, sizeof(*pcs));
	int cause = ENOEXEC;

	remote->tid = choose_thread(remote, pcs, &cause);
	remote->is_alone = remote->target->is_returning ||
			   (remote->stopped_count == 1 && mw_proc_thread_count(remote->tid) == 1);
	errno = cause;
	if (remote->tid && write_detour(remote, pcs)) {
		save_fragile(remote);
		return true;
	}
	cause = errno;
	hand_back(remote);
	errno = cause;
	return false;
}

static bool set_signal_mask(const struct mw_remote *remote, uint64_t mask)
{
	return ptrace(PTRACE_SETSIGMASK, remote->tid, sizeof(mask), &mask) == 0;
}

static bool can_be_marked(long number, const uint64_t args[6])
{
	return number == SYS_memfd_create || (number == SYS_mmap && args[3] & MAP_ANONYMOUS);
}

/* The thread will make the call when it is resumed. */
static bool load_call(struct mw_remote *remote, bool opens, long number, const uint64_t args[6])
{
	struct mw_regset regs = remote->saved;
	const struct mw_arch *arch = regs.arch;
	const bool replaces = remote->is_reporting;

	remote->is_reporting = false;
	regs.word[arch->pc_slot] = (opens ? remote->detour.open_pc : remote->detour.call_pc) +
				   (replaces ? remote->injector->syscall_bytes : 0);
	regs.word[arch->syscall_slot] = UINT64_MAX; /* No restart of what it was doing. */
	regs.word[remote->injector->number_slot] = (uint64_t)number;
	regs.word[remote->injector->held_fd_slot] = remote->held_fd;
	regs.word[remote->injector->flags_slot] &= ~remote->injector->branch_flags;
	for (size_t i = 0; i < MW_COUNT(arch->arg_slots); i++)
		regs.word[arch->arg_slots[i]] = args[i];
	if (remote->detour.reports && can_be_marked(number, args))
		regs.word[arch->arg_slots[4]] = mw_injected_mark(getpid());
	if (remote->gone)
		return false;
	if (replaces)
		return mw_syscall_replace(remote->tid, &regs, number);
	/* In this order, the detour is there to undo the mask. */
	return mw_regset_write(remote->tid, &regs) && set_signal_mask(remote, UINT64_MAX);
}

/* 0, or why the call will not return. A signal is a fault or a sandbox's refusal: ours alone. */
static int failure_of(int status)
{
	return !status ? ESRCH : status < NSIG && status != SIGSTOP ? EPERM : 0;
}

static int64_t await_exit(struct mw_remote *remote)
{
	struct mw_regset regs;

	for (int edges = 0; edges < 2;) {
		const int status = advance(remote, PTRACE_SYSCALL);

		if (failure_of(status))
			return -failure_of(status);
		edges += status == SYSCALL_STOP;
	}
	return mw_regset_read(remote->tid, &regs) ? (int64_t)regs.word[regs.arch->result_slot]
						  : -ESRCH;
}

static int64_t await_report(struct mw_remote *remote)
{
	struct mw_regset regs;

	do {
		const int status = advance(remote, PTRACE_CONT);

		if (failure_of(status))
			return -failure_of(status);
		if (!mw_regset_read(remote->tid, &regs))
			return -ESRCH;
		remote->is_reporting = status >> EVENT_SHIFT == PTRACE_EVENT_SECCOMP &&
				       regs.word[regs.arch->pc_slot] == remote->detour.report_pc;
	} while (!remote->is_reporting);
	return (int64_t)regs.word[regs.arch->arg_slots[0]];
}

static int64_t run(struct mw_remote *remote, bool opens, long number, const uint64_t args[6])
{
	int64_t result = -ESRCH;

	if (!remote->tid && !borrow_thread(remote))
		result = -errno;
	else if (load_call(remote, opens, number, args))
		result = remote->detour.reports ? await_report(remote) : await_exit(remote);
	if (remote->is_reporting && !opens)
		remote->held_fd = NO_FD;
	return remote->is_frozen ? -MW_REMOTE_FROZEN : result;
}

void mw_remote_rely_on_filter(struct mw_remote *remote)
{
	if (!remote->tid)
		remote->detour.reports = true;
}

int64_t mw_remote_syscall(struct mw_remote *remote, long number, const uint64_t args[6])
{
	return run(remote, false, number, args);
}

int64_t mw_remote_open(struct mw_remote *remote, long number, const uint64_t args[6])
{
	int64_t fd = run(remote, true, number, args);

	if (fd >= 0)
		remote->held_fd = (uint64_t)fd;
	return fd;
}

static int clone_thread(struct mw_remote *remote)
{
	const uint64_t flags =
		CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;

	if (mw_proc_has_seccomp(remote->tid))
		return EPERM;

	/* Signals are blocked before the registers say clone, or the child might run a handler. */
	int64_t result = MW_REMOTE_CALL(remote, SYS_gettid, 0);

	ptrace(PTRACE_SETOPTIONS, remote->tid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE);
	if (result > 0)
		result = MW_REMOTE_CALL(remote, SYS_clone, flags);
	ptrace(PTRACE_SETOPTIONS, remote->tid, 0, PTRACE_O_TRACESYSGOOD);
	return remote->child ? 0 : result < 0 ? (int)-result : ESRCH;
}

int mw_remote_spawn(struct mw_remote *remote, struct mw_spawned *spawned)
{
	mw_remote_rest(remote);
	remote->detour.spawns = true;

	int cause = borrow_thread(remote) ? clone_thread(remote) : errno;

	*spawned = (struct mw_spawned){ .tid = remote->child, .detour = remote->detour };
	memcpy(spawned->covered, remote->covered, sizeof(spawned->covered));
	mw_remote_rest(remote);
	remote->detour.spawns = false;
	remote->child = 0;
	return cause;
}

/*
 * Put back before its syscall, a thread that was blocked there would handle a signal that came
 * meanwhile, and then block again. So it returns from a call of ours as it did from its own. The
 * kernel restarts a call with the first argument that it had at the entry.
 */
static void interrupt_again(struct mw_remote *remote)
{
	const struct mw_injector *injector = remote->injector;
	struct mw_regset regs = remote->saved;
	const struct mw_arch *arch = regs.arch;
	const int64_t code = injector->restart_code ? injector->restart_code(&regs) : 0;

	if (!code || remote->detour.reports || !is_syscall(remote, regs.word[arch->pc_slot]) ||
	    MW_REMOTE_CALL(remote, SYS_gettid, regs.word[arch->arg_slots[0]]) < 0)
		return;
	regs.word[arch->pc_slot] += injector->syscall_bytes;
	regs.word[arch->result_slot] = (uint64_t)code;
	if (set_signal_mask(remote, remote->signal_mask))
		mw_regset_write(remote->tid, &regs);
}

/* Only at a PTRACE_EVENT_STOP can a thread join a group stop. */
static bool may_return_from_report(const struct mw_remote *remote)
{
	return remote->target->is_returning && remote->is_reporting && remote->held_fd == NO_FD &&
	       !remote->saw_group_stop && !remote->owes_sigstop;
}

/* The report is skipped, and so passes for the end of the thread's own call. */
static bool return_from_report(struct mw_remote *remote)
{
	remote->is_reporting = false;
	return set_signal_mask(remote, remote->signal_mask) &&
	       mw_syscall_replace(remote->tid, &remote->saved, -1);
}

static bool settle_and_restore(struct mw_remote *remote)
{
	const uint64_t fd = remote->held_fd;

	remote->held_fd = NO_FD;
	/* A call that has been entered is made before the thread settles. */
	if (fd != NO_FD && remote->is_reporting)
		load_call(remote, false, SYS_close, (const uint64_t[6]){ fd });
	else if (fd != NO_FD)
		MW_REMOTE_CALL(remote, SYS_close, fd);
	remote->is_reporting = false;
	interrupt_again(remote);
	return settle(remote) && set_signal_mask(remote, remote->signal_mask) &&
	       mw_regset_write(remote->tid, &remote->saved);
}

bool mw_remote_rest(struct mw_remote *remote)
{
	if (!remote->tid)
		return !remote->gone;
	if (may_return_from_report(remote) ? return_from_report(remote)
					   : settle_and_restore(remote)) {
		if (remote->fragile.iov_len)
			ptrace(PTRACE_SETREGSET, remote->tid,
			       (long)remote->injector->fragile_regset, &remote->fragile);
		if (!remote->child)
			mw_remote_write(remote, remote->detour.addr, remote->covered,
					remote->detour.len_bytes);
	}
	free(remote->fragile.iov_base);
	hand_back(remote);
	return !remote->gone;
}

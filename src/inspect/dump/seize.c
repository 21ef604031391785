#include "inspect/dump/seize.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "util/clock.h"
#include "util/map.h"

#define PATIENCE_NS MW_SECOND
#define NAP_NS (20 * MW_US)
#define LONG_NS (5 * MW_MS) /* From here on, a thread may be one that will never report. */
#define EVENT_SHIFT 8

/* A stop is never consumed: should we die, the kernel then delivers the signal that caused it. */
static bool peek(pid_t tid, siginfo_t *info)
{
	info->si_pid = 0;
	return waitid(P_PID, (id_t)tid, info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void reap(pid_t tid)
{
	siginfo_t info;

	waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | __WALL);
}

void mw_seizure_reap(pid_t pid)
{
	mw_pids tids = { 0 };
	siginfo_t info;

	mw_proc_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		if (tids.items[i] != pid && peek(tids.items[i], &info) && info.si_pid &&
		    info.si_code != CLD_TRAPPED)
			reap(tids.items[i]);
	MW_VEC_FREE(&tids);
}

/* Returns whether there is no more need to wait for the thread. */
static bool settle(struct mw_seizure *seizure, pid_t tid, bool is_slow)
{
	siginfo_t info;

	if (!peek(tid, &info))
		return true;
	if (!info.si_pid)
		return is_slow && !mw_proc_is_living(tid);
	if (info.si_code != CLD_TRAPPED) {
		reap(tid);
		return true;
	}
	if (info.si_status >> EVENT_SHIFT != PTRACE_EVENT_STOP) {
		/* A signal came first, and its stop has used up the interrupt. */
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
		ptrace(PTRACE_CONT, tid, 0, (long)info.si_status);
		return false;
	}
	seizure->is_job_stopped |= (info.si_status & UINT8_MAX) != SIGTRAP;
	MW_VEC_PUSH(&seizure->stopped, tid);
	return true;
}

static void await_stops(struct mw_seizure *seizure)
{
	mw_pids *late = &seizure->late;

	while (late->count) {
		uint64_t waited_ns = mw_now_ns() - seizure->start_ns;
		const struct timespec nap = mw_timespec(NAP_NS + waited_ns / 16);
		size_t left = 0;

		for (size_t i = 0; i < late->count; i++)
			if (!settle(seizure, late->items[i], waited_ns > LONG_NS))
				late->items[left++] = late->items[i];
		late->count = left;
		if (waited_ns > PATIENCE_NS)
			return;
		if (left)
			nanosleep(&nap, NULL);
	}
}

/* Seizing does not stop a thread, so all are seized before the first is interrupted. */
static int seize_new(struct mw_seizure *seizure, struct mw_map *seen)
{
	mw_pids tids = { 0 };
	int refusal = 0;

	mw_proc_threads(seizure->pid, &tids);
	for (size_t i = 0; i < tids.count && !refusal; i++) {
		pid_t tid = tids.items[i];

		if (mw_map_find(seen, (uint64_t)tid))
			continue;
		mw_map_put(seen, (uint64_t)tid);
		if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) == 0)
			MW_VEC_PUSH(&seizure->late, tid);
		else if (errno == EPERM && mw_proc_is_living(tid))
			refusal = EPERM;
	}
	MW_VEC_FREE(&tids);
	return refusal;
}

static void put_leader_first(struct mw_seizure *seizure)
{
	pid_t *tids = seizure->stopped.items;

	for (size_t i = 1; i < seizure->stopped.count; i++) {
		if (tids[i] == seizure->pid) {
			tids[i] = tids[0];
			tids[0] = seizure->pid;
		}
	}
}

int mw_seizure_begin(struct mw_seizure *seizure, pid_t pid)
{
	struct mw_map seen = { 0 };
	int refusal = 0;

	*seizure = (struct mw_seizure){ .pid = pid };
	/* A thread finishes a clone before it stops, so the next round finds the new one. */
	for (size_t known = SIZE_MAX; !refusal && known != seen.count;) {
		known = seen.count;
		refusal = seize_new(seizure, &seen);
		if (!seizure->start_ns)
			seizure->start_ns = mw_now_ns();
		for (size_t i = 0; i < seizure->late.count; i++)
			ptrace(PTRACE_INTERRUPT, seizure->late.items[i], 0, 0);
		await_stops(seizure);
	}
	mw_map_clear(&seen);
	put_leader_first(seizure);
	if (!refusal && !seizure->stopped.count && !seizure->late.count)
		return ESRCH;
	return refusal;
}

void mw_seizure_release(struct mw_seizure *seizure)
{
	for (size_t i = 0; i < seizure->stopped.count; i++)
		ptrace(PTRACE_DETACH, seizure->stopped.items[i], 0, 0);
	MW_VEC_FREE(&seizure->stopped);
	MW_VEC_FREE(&seizure->late);
}

#include "heap/leaks_exit.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "inspect/dump/live.h"
#include "util/clock.h"

/* A thread in uninterruptible sleep stops when it wakes. If that is later, it is the last. */
#define PATIENCE_NS MW_SECOND
#define POLL_NS (50 * MW_US)

/* False unless the thread is in a ptrace stop. */
static bool read_syscall(pid_t tid, uint64_t *number)
{
	struct mw_regset regset;

	if (!mw_regset_read(tid, &regset))
		return false;
	*number = mw_regset_get(&regset, regset.arch->syscall_slot);
	return true;
}

static bool is_kept(const struct mw_exiting_threads *threads, pid_t tid)
{
	for (size_t i = 0; threads->kept && i < threads->kept->threads.count; i++)
		if (threads->kept->threads.items[i].tid == tid)
			return true;
	return false;
}

static void keep(struct mw_exiting_threads *threads, pid_t pid, pid_t tid)
{
	if (!threads->kept)
		threads->kept = mw_live_dump_new(pid, MW_DUMP_STOPPED);
	mw_live_dump_add_thread(threads->kept, tid);
}

/* A thread with SIGKILL pending refuses every request until it has come to its exit stop. */
static bool await(struct mw_exiting_threads *threads, pid_t pid, pid_t tid, uint64_t deadline_ns)
{
	uint64_t number = 0;

	while (!read_syscall(tid, &number)) {
		if (!mw_proc_is_living(tid))
			return true;
		if (mw_now_ns() > deadline_ns)
			return false;
		nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
	}
	keep(threads, pid, tid);
	return true;
}

/* An exec kills the other threads too, and a seccomp filter may kill just one with SIGSYS. */
static bool ends_process(uint64_t number, int status)
{
	return WIFSIGNALED(status) ? WTERMSIG(status) != SIGSYS : number == SYS_exit_group;
}

bool mw_exiting_threads_gather(struct mw_exiting_threads *threads, pid_t pid, pid_t tid, int status,
			       bool is_last)
{
	const uint64_t deadline_ns = mw_now_ns() + PATIENCE_NS;
	uint64_t number = 0;
	mw_pids tids = { 0 };
	bool has_all = true;

	if (!read_syscall(tid, &number))
		return false;
	if ((is_last || number != SYS_exit) && !is_kept(threads, tid))
		keep(threads, pid, tid);
	if (is_last || !ends_process(number, status))
		return is_last;
	mw_proc_threads(pid, &tids);
	for (size_t i = 0; has_all && i < tids.count; i++)
		has_all = is_kept(threads, tids.items[i]) ||
			  await(threads, pid, tids.items[i], deadline_ns);
	MW_VEC_FREE(&tids);
	return has_all;
}

struct mw_dump *mw_exiting_threads_dump(struct mw_exiting_threads *threads,
					const struct mw_target *target, pid_t tid)
{
	struct mw_dump *dump = mw_dump_of_stopped(target, &tid, 1);

	for (size_t i = 0; i < threads->kept->threads.count; i++) {
		struct mw_dump_thread *thread = &threads->kept->threads.items[i];

		if (thread->tid == tid)
			continue;
		MW_VEC_PUSH(&dump->threads, *thread);
		*thread = (struct mw_dump_thread){ 0 };
	}
	return dump;
}

void mw_exiting_threads_release(struct mw_exiting_threads *threads)
{
	mw_dump_free(threads->kept);
	threads->kept = NULL;
}

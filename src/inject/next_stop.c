#include "inject/next_stop.h"

#include <signal.h>
#include <sys/wait.h>

#include "target/cgroup.h"
#include "target/proc.h"
#include "util/clock.h"

#define SPIN_NS (20 * MW_US)
#define NAP_NS (50 * MW_US)
#define OVERDUE_NS (10 * MW_MS)
#define PATIENCE_NS (20 * MW_SECOND) /* For a thread that cannot run. */

static bool has_ended(pid_t tid)
{
	struct mw_status status;

	return !mw_proc_status(tid, &status) || status.state == 'Z' || status.state == 'X';
}

static int peek_at_stop(pid_t tid)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOWAIT | WNOHANG | __WALL))
		return 0;
	if (!info.si_pid)
		return MW_NO_STOP_YET;
	return info.si_code == CLD_TRAPPED ? info.si_status : 0;
}

/*
 * It polls because a dead leader is not reported until the tracer has reaped the other threads. It
 * never yields: on a busy machine that gives away a whole time slice at every stop.
 */
static int poll_for_stop(pid_t tid, uint64_t look_ns)
{
	const struct timespec nap = mw_timespec(NAP_NS);
	const uint64_t start_ns = mw_now_ns();

	for (uint64_t waited_ns = 0; waited_ns < PATIENCE_NS; waited_ns = mw_now_ns() - start_ns) {
		const bool is_frozen = waited_ns >= look_ns && mw_cgroup_is_frozen(tid);
		const int status = peek_at_stop(tid);

		if (status != MW_NO_STOP_YET || is_frozen)
			return status;
		if (waited_ns >= look_ns)
			look_ns = waited_ns + OVERDUE_NS;
		if (waited_ns > MW_MS && has_ended(tid))
			return 0;
		if (waited_ns > SPIN_NS)
			nanosleep(&nap, NULL);
	}
	return 0;
}

int mw_next_stop(pid_t tid)
{
	return poll_for_stop(tid, UINT64_MAX);
}

int mw_next_stop_unless_frozen(pid_t tid)
{
	return poll_for_stop(tid, OVERDUE_NS);
}

int mw_next_stop_soon(pid_t tid, struct mw_idle_wait *idle)
{
	const uint64_t start_ns = mw_now_ns();
	uint64_t waited_ns = 0;
	int status = 0;

	while ((status = peek_at_stop(tid)) == MW_NO_STOP_YET &&
	       (waited_ns = mw_now_ns() - start_ns) < OVERDUE_NS)
		if (waited_ns >= mw_idle_wait_spare_ns(idle))
			mw_idle_wait_for_signal(idle, OVERDUE_NS);
	return status;
}

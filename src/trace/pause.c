#include "trace/pause.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/clock.h"

/* Being woken costs more than a stop itself, so after a resume the tracer polls this long. */
#define SPIN_NS (25 * MW_US)
#define MAX_PENALTY 256

/* While stops come this often, the descriptors can wait for a deadline that is this near. */
#define BUSY_NS (200 * MW_US)
#define NEAR_NS (20 * MW_MS)

static sigset_t child_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	return set;
}

struct mw_error *mw_pause_open(struct mw_pause *pause)
{
	struct sigevent expiry = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD };
	const sigset_t set = child_signal();
	cpu_set_t cpus;

	*pause = (struct mw_pause){ .child_signals =
					    signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC) };
	if (pause->child_signals < 0)
		return mw_error_new(errno, "raise the limit on open files (ulimit -n)",
				    "cannot listen for stops");
	pause->has_timer = timer_create(CLOCK_MONOTONIC, &expiry, &pause->timer) == 0;
	pause->may_spin = sched_getaffinity(0, sizeof(cpus), &cpus) != 0 || CPU_COUNT(&cpus) > 1;
	return NULL;
}

void mw_pause_close(struct mw_pause *pause)
{
	if (pause->has_timer)
		timer_delete(pause->timer);
	close(pause->child_signals);
}

void mw_pause_after_work(struct mw_pause *pause, uint64_t now_ns)
{
	if (pause->spinning && now_ns - pause->worked_ns < BUSY_NS)
		pause->penalty /= 2;
	pause->worked_ns = now_ns;
	pause->spinning = pause->may_spin && !pause->skips;
	pause->skips -= pause->skips != 0;
}

/* On a machine with no processor to spare, a spin keeps the very thread that it awaits from
 * running. */
bool mw_pause_spins(struct mw_pause *pause, uint64_t now_ns)
{
	if (pause->spinning && now_ns - pause->worked_ns >= SPIN_NS) {
		pause->spinning = false;
		pause->skips = pause->penalty / 2;
		pause->penalty = MW_MIN(MAX_PENALTY, pause->penalty * 2 + 1);
	}
	return pause->spinning;
}

/* A timeout on each sleep would reprogram the processor's timer twice; this one is seldom set. */
static void sleep_briefly(struct mw_pause *pause, uint64_t now_ns, uint64_t deadline_ns)
{
	const sigset_t set = child_signal();

	if (pause->timer_ns <= now_ns || pause->timer_ns > deadline_ns) {
		pause->timer_ns = deadline_ns;
		timer_settime(pause->timer, TIMER_ABSTIME,
			      &(struct itimerspec){ .it_value = mw_timespec(deadline_ns) }, NULL);
	}
	sigwaitinfo(&set, NULL);
}

bool mw_pause_sleep(struct mw_pause *pause, uint64_t now_ns, uint64_t deadline_ns,
		    const int *wake_fds)
{
	if (pause->has_timer && now_ns - pause->worked_ns < BUSY_NS &&
	    deadline_ns - now_ns < NEAR_NS) {
		sleep_briefly(pause, now_ns, deadline_ns);
		return true;
	}

	struct pollfd fds[] = { { pause->child_signals, POLLIN, 0 },
				{ wake_fds ? wake_fds[0] : -1, POLLIN, 0 },
				{ wake_fds ? wake_fds[1] : -1, POLLIN, 0 } };
	const struct timespec timeout = mw_timespec(deadline_ns - now_ns);
	struct signalfd_siginfo info;

	ppoll(fds, MW_COUNT(fds), &timeout, NULL);
	if (fds[0].revents && read(pause->child_signals, &info, sizeof(info)) < 0)
		return true;
	return !fds[1].revents && !fds[2].revents;
}

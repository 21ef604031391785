#include "trace/idle_wait.h"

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
/* With a processor to spare, it also outlasts the thread's own waking and an exec's steps. */
#define LONG_SPIN_NS (400 * MW_US)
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

struct mw_error *mw_idle_wait_open(struct mw_idle_wait *idle)
{
	struct sigevent expiry = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD };
	const sigset_t set = child_signal();
	cpu_set_t cpus;

	*idle = (struct mw_idle_wait){ .child_signals =
					       signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC) };
	if (idle->child_signals < 0)
		return mw_error_new(errno, "raise the limit on open files (ulimit -n)",
				    "cannot listen for stops");
	idle->has_timer = timer_create(CLOCK_MONOTONIC, &expiry, &idle->timer) == 0;
	/* It fails on a machine with more than the set can hold. */
	idle->cpu_count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0
				  ? (unsigned)CPU_COUNT(&cpus)
				  : CPU_SETSIZE;
	return NULL;
}

void mw_idle_wait_close(struct mw_idle_wait *idle)
{
	if (idle->has_timer)
		timer_delete(idle->timer);
	close(idle->child_signals);
}

void mw_idle_wait_use_spare_cpu(struct mw_idle_wait *idle)
{
	mw_spare_cpu_init(&idle->spare, idle->cpu_count);
}

void mw_idle_wait_leave_spare_cpu(struct mw_idle_wait *idle)
{
	mw_spare_cpu_init(&idle->spare, 0);
}

void mw_idle_wait_after_work(struct mw_idle_wait *idle, uint64_t now_ns)
{
	if (idle->spinning && now_ns - idle->worked_ns < idle->spin_ns + BUSY_NS)
		idle->penalty /= 2;
	idle->worked_ns = now_ns;
	idle->spinning = idle->cpu_count > 1 && !idle->skips;
	idle->spin_ns =
		idle->spinning && mw_spare_cpu_existed(&idle->spare) ? LONG_SPIN_NS : SPIN_NS;
	idle->skips -= idle->skips != 0;
}

/* On a machine with no processor to spare, a spin keeps the very thread that it awaits from
 * running. */
bool mw_idle_wait_spins(struct mw_idle_wait *idle, uint64_t now_ns)
{
	/* The look waits for a lull, in which it holds up no stop. */
	if ((!idle->spinning || now_ns - idle->worked_ns >= SPIN_NS) &&
	    now_ns - idle->worked_ns < LONG_SPIN_NS && !mw_spare_cpu_exists(&idle->spare, now_ns))
		idle->spin_ns = SPIN_NS;
	if (idle->spinning && now_ns - idle->worked_ns >= idle->spin_ns) {
		idle->spinning = false;
		idle->skips = idle->penalty / 2;
		idle->penalty = MW_MIN(MAX_PENALTY, idle->penalty * 2 + 1);
	}
	return idle->spinning;
}

uint64_t mw_idle_wait_spare_ns(const struct mw_idle_wait *idle)
{
	return idle->spin_ns == LONG_SPIN_NS ? LONG_SPIN_NS : 0;
}

static void note_signal(struct mw_idle_wait *idle, int code, pid_t sender)
{
	idle->signalled = true;
	idle->signalled_tid = code > 0 ? sender : 0;
}

static void await_signal(struct mw_idle_wait *idle, const struct timespec *timeout)
{
	const sigset_t set = child_signal();
	siginfo_t info;

	if (sigtimedwait(&set, &info, timeout) > 0)
		note_signal(idle, info.si_code, info.si_pid);
}

void mw_idle_wait_for_signal(struct mw_idle_wait *idle, uint64_t most_ns)
{
	const struct timespec timeout = mw_timespec(most_ns);

	await_signal(idle, &timeout);
}

bool mw_idle_wait_take_signal(struct mw_idle_wait *idle, pid_t *tid)
{
	if (!idle->signalled)
		await_signal(idle, &(struct timespec){ 0 });

	bool signalled = idle->signalled;

	*tid = signalled ? idle->signalled_tid : 0;
	idle->signalled = false;
	return signalled;
}

/* A timeout on each sleep would reprogram the processor's timer twice; this one is seldom set. */
static void sleep_briefly(struct mw_idle_wait *idle, uint64_t now_ns, uint64_t deadline_ns)
{
	if (idle->timer_ns <= now_ns || idle->timer_ns > deadline_ns) {
		idle->timer_ns = deadline_ns;
		timer_settime(idle->timer, TIMER_ABSTIME,
			      &(struct itimerspec){ .it_value = mw_timespec(deadline_ns) }, NULL);
	}
	await_signal(idle, NULL);
}

bool mw_idle_wait_sleep(struct mw_idle_wait *idle, uint64_t now_ns, uint64_t deadline_ns,
			const int *wake_fds)
{
	if (idle->has_timer && now_ns - idle->worked_ns < idle->spin_ns + BUSY_NS &&
	    deadline_ns - now_ns < NEAR_NS) {
		sleep_briefly(idle, now_ns, deadline_ns);
		return true;
	}

	struct pollfd fds[] = { { idle->child_signals, POLLIN, 0 },
				{ wake_fds ? wake_fds[0] : -1, POLLIN, 0 },
				{ wake_fds ? wake_fds[1] : -1, POLLIN, 0 } };
	const struct timespec timeout = mw_timespec(deadline_ns - now_ns);
	struct signalfd_siginfo info;

	ppoll(fds, MW_COUNT(fds), &timeout, NULL);
	if (fds[0].revents && read(idle->child_signals, &info, sizeof(info)) > 0)
		note_signal(idle, info.ssi_code, (pid_t)info.ssi_pid);
	return !fds[1].revents && !fds[2].revents;
}

/* How the tracer passes the time until the next stop. It decides most of what a stop costs. */
#ifndef MW_TRACE_IDLE_WAIT_H
#define MW_TRACE_IDLE_WAIT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "trace/spare_cpu.h"
#include "util/error.h"

struct mw_idle_wait {
	int child_signals;
	timer_t timer; /* It sends SIGCHLD too. */
	bool has_timer, spinning;
	unsigned cpu_count;
	struct mw_spare_cpu spare;
	uint64_t worked_ns, timer_ns, spin_ns;
	unsigned penalty, skips; /* Spins to leave out after one in vain, and how many are left. */
	bool signalled;          /* A sleep has taken a SIGCHLD, which named... */
	pid_t signalled_tid;     /* ...this thread, or none. */
};

/* SIGCHLD must be blocked in every thread. */
struct mw_error *mw_idle_wait_open(struct mw_idle_wait *idle);
void mw_idle_wait_close(struct mw_idle_wait *idle);

/* From now on it spins for longer whenever a processor is spare. */
void mw_idle_wait_use_spare_cpu(struct mw_idle_wait *idle);
void mw_idle_wait_leave_spare_cpu(struct mw_idle_wait *idle);

/* Stops have just been served. */
void mw_idle_wait_after_work(struct mw_idle_wait *idle, uint64_t now_ns);

/* Whether to look for a stop again at once, rather than sleep. */
bool mw_idle_wait_spins(struct mw_idle_wait *idle, uint64_t now_ns);

/* How long a spin may now last on a processor that nobody else wants; 0 if there is none. */
uint64_t mw_idle_wait_spare_ns(const struct mw_idle_wait *idle);

/* Whether a SIGCHLD has come since the last call; *tid is the thread that it names, or 0. */
bool mw_idle_wait_take_signal(struct mw_idle_wait *idle, pid_t *tid);

/* Until a SIGCHLD comes, which the function above will then tell of. */
void mw_idle_wait_for_signal(struct mw_idle_wait *idle, uint64_t most_ns);

/* Until a stop may have come, or the deadline. False if one of two wake_fds (or NULL) is readable.
 */
bool mw_idle_wait_sleep(struct mw_idle_wait *idle, uint64_t now_ns, uint64_t deadline_ns,
			const int *wake_fds);

#endif

/* How the tracer passes the time until the next stop. It decides most of what a stop costs. */
#ifndef MW_TRACE_PAUSE_H
#define MW_TRACE_PAUSE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "util/error.h"

struct mw_pause {
	int child_signals;
	timer_t timer; /* It sends SIGCHLD too. */
	bool has_timer, may_spin, spinning;
	uint64_t worked_ns, timer_ns;
	unsigned penalty, skips; /* Spins to leave out after one in vain, and how many are left. */
};

/* SIGCHLD must be blocked in every thread. */
struct mw_error *mw_pause_open(struct mw_pause *pause);
void mw_pause_close(struct mw_pause *pause);

/* Stops have just been served. */
void mw_pause_after_work(struct mw_pause *pause, uint64_t now_ns);

/* Whether to look for a stop again at once, rather than sleep. */
bool mw_pause_spins(struct mw_pause *pause, uint64_t now_ns);

/* Until a stop may have come, or the deadline. False if one of two wake_fds (or NULL) is readable.
 */
bool mw_pause_sleep(struct mw_pause *pause, uint64_t now_ns, uint64_t deadline_ns,
		    const int *wake_fds);

#endif

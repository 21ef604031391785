/* Keeps the processes of an attach with --cgroup to those that are in the group. */
#ifndef MW_TRACE_CGROUP_POLL_H
#define MW_TRACE_CGROUP_POLL_H

#include <stdbool.h>

#include "util/time_budget.h"

struct mw_traced_process;
struct mw_tracer;

struct mw_cgroup_poll {
	struct mw_time_budget time;
	uint64_t next_ns;
	bool is_empty, was_filled;
	uint64_t emptied_ns; /* In the run's time. */

	/*
	 * The group's last process has ended, which ends the run unless the group fills again.
	 * Until that is known nothing is sent, so that `end` can still be what that process held.
	 */
	struct mw_traced_process *last;
	bool has_status;
	int status;
};

/* All of these do nothing without --cgroup. */
void mw_cgroup_poll_now(struct mw_tracer *tracer);
void mw_cgroup_poll_tick(struct mw_tracer *tracer, uint64_t now_ns);

/* Whether the process, which has ended, becomes `last` and so stays in the tree for now. */
bool mw_cgroup_defer_exit(struct mw_tracer *tracer, struct mw_traced_process *process,
			  const int *status);
/* Sends the exit of `last`, if there is one, with the time at which it happened. */
void mw_cgroup_settle_exit(struct mw_tracer *tracer, bool ends_run);

#endif

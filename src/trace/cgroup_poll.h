/* Keeps the processes of an attach with --cgroup to those that are in the group. */
#ifndef MW_TRACE_CGROUP_POLL_H
#define MW_TRACE_CGROUP_POLL_H

#include <stdbool.h>

#include "util/time_budget.h"

struct mw_tracer;

struct mw_cgroup_poll {
	struct mw_time_budget time;
	uint64_t next_ns;
	bool is_empty;
	uint64_t emptied_ns; /* In the run's time. */
};

/* These do nothing without --cgroup. The tick ends the run if the group stays empty. */
void mw_cgroup_poll_now(struct mw_tracer *tracer);
void mw_cgroup_poll_tick(struct mw_tracer *tracer, uint64_t now_ns);

#endif

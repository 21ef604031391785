/* Polls /proc for the threads, children, execs and exits that an attach sees no stop for. */
#ifndef MW_TRACE_PROC_POLL_H
#define MW_TRACE_PROC_POLL_H

#include "util/map.h"
#include "util/time_budget.h"

struct mw_traced_process;
struct mw_tracer;

struct mw_proc_poll {
	struct mw_map existing_children; /* Those from before the attach, which are left out. */
	struct mw_time_budget maps_time, processes_time;
	uint64_t next_maps_ns, next_processes_ns;
};

void mw_poll_init(struct mw_proc_poll *poll);
void mw_poll_release(struct mw_proc_poll *poll);

/* These return whether they found a thread that was new. */
bool mw_poll_all_threads(struct mw_tracer *tracer);
bool mw_poll_threads(struct mw_tracer *tracer, struct mw_traced_process *process);
void mw_poll_note_existing_children(struct mw_tracer *tracer,
				    const struct mw_traced_process *process);
/* Finds the children that were created just before their parents were seized. */
void mw_poll_children(struct mw_tracer *tracer);
void mw_poll_processes(struct mw_tracer *tracer);
void mw_poll_maps(struct mw_tracer *tracer, bool all);
void mw_poll_tick(struct mw_tracer *tracer, uint64_t now_ns);
/* Reads the threads' names again, if the time budget allows. A launch does this too. */
void mw_poll_thread_names(struct mw_tracer *tracer, uint64_t now_ns);

#endif

/*
 * A heap that grows calls brk for every 132 KiB. While the run has only one thread, and the agent
 * samples, the filter lets those calls pass and the agent logs them with their stacks. Each is
 * recorded before the thread's next stop is, so the events are those that stops would have given.
 * A call that lowers the break, or fails, still stops.
 */
#ifndef MW_TRACE_PASSED_BRK_H
#define MW_TRACE_PASSED_BRK_H

#include "trace/observer.h"

struct mw_task;
struct mw_traced_space;
struct mw_tracer;

/* Of a run. */
struct mw_passed_brk {
	struct mw_brk_sink sink;
	struct mw_tracer *tracer;
	struct mw_traced_space *space; /* Whose calls may pass, or NULL. */
	uint64_t return_pc; /* A return address for the frame in which they would have stopped. */
	struct mw_brk_call begun; /* Not known to be done; or its addr is 0. */
	bool may_be_ahead;        /* The thread runs while its mappings are read. */
};

/* The task has been let into a call, from this pc. */
void mw_passed_brk_offer(struct mw_tracer *tracer, struct mw_task *task, uint64_t pc);

/* The thread is stopped. */
void mw_passed_brk_withdraw(struct mw_tracer *tracer);

/* The thread is stopped: records every call that it has made. */
void mw_passed_brk_catch_up(struct mw_tracer *tracer, struct mw_traced_space *space);

/* The thread runs: records the calls that are known to be done, and says if there were any. */
bool mw_passed_brk_follow(struct mw_tracer *tracer, struct mw_traced_space *space);

#endif

/*
 * Stops of different threads arrive in no order: one thread can be handed the range that another is
 * still leaving. So one call that changes mappings runs at a time in an address
 * space, as it does inside the kernel, and the others wait at their entry.
 */
#ifndef MW_TRACE_MAPPING_LOCK_H
#define MW_TRACE_MAPPING_LOCK_H

#include <stdbool.h>
#include <stdint.h>

struct mw_task;
struct mw_traced_space;
struct mw_tracer;

struct mw_mapping_lock {
	struct mw_task *holder, *waiting, *last_waiting;
	uint64_t taken_ns;
	bool calls_block;       /* One has lost the lock in uninterruptible sleep. */
	unsigned calls_running; /* More than one after a timeout, or with an madvise. */
	unsigned execs_running, releases_running;
};

void mw_mapping_lock_enter(struct mw_tracer *tracer, struct mw_task *task);
/* The task's call is over, or will never be; the next that waits may go. */
void mw_mapping_lock_leave(struct mw_tracer *tracer, struct mw_task *task);
void mw_mapping_lock_check(struct mw_tracer *tracer, struct mw_traced_space *space,
			   uint64_t now_ns);

#endif

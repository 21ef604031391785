/* The calling thread's Python frames. */
#ifndef MW_AGENT_PYTHON_H
#define MW_AGENT_PYTHON_H

#include "agent/ring.h"

#pragma GCC visibility push(hidden)

struct mw_python_stack {
	uint64_t state;
	uint64_t hash; /* Of each frame's code and position. 0: it has no frames. */
};

struct mw_python_stack mw_python_find_stack(struct mw_shared_memory *shared,
					    struct mw_thread_ring *ring);

/*
 * Sends the frames as the ring's chain; false if the tracer has gone. Their places are among the
 * ring's last native stack if that is_unwound, and else addresses.
 */
bool mw_python_send_chain(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
			  uint64_t state, bool is_unwound);

/* While Python is awaited: if it has started, the tracer is told, and sets its hooks. */
void mw_python_watch_start(struct mw_agent_thread *thread);

#pragma GCC visibility pop

#endif

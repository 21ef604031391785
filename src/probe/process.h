/* What the observer keeps of one address space. */
#ifndef MW_PROBE_PROCESS_H
#define MW_PROBE_PROCESS_H

#include "probe/journal.h"
#include "probe/probe.h"
#include "symbols/code.h"

struct mw_process {
	const struct mw_feed *feed;
	const struct mw_probe_options *options;
	struct mw_target *target;

	/* During a hook of the tracer's that has stopped threads. */
	struct mw_remote *remote;
	bool code_may_run; /* Threads may stand in the functions that get patched. */

	uint64_t agent_addr, shared_addr; /* 0 until they are mapped. */
	struct mw_journal journal;
	struct mw_shared *shared; /* Our own mapping; NULL while the agent is off. */
	char *failure;            /* Why the agent cannot run here, and the remedy; or NULL. */
};

/* The address of a symbol of the agent, which is started if need be; 0 if it cannot be. */
uint64_t mw_process_symbol(struct mw_process *process, const char *name);

/* Maps the agent unless it is there, and turns it on with new shared memory. May set `failure`. */
bool mw_process_start(struct mw_process *process);

/* Sets `failure` if no agent could run there, whatever its code turns out to be. */
void mw_process_check(struct mw_process *process);

/* After an attach: finds what an earlier tracer left, and removes its patches. */
void mw_process_recover(struct mw_process *process);

/* Turns the agent off. If there is a remote, it has every thread, and the patches are removed. */
void mw_process_stop(struct mw_process *process);

/* Maps an island within reach of addr. */
bool mw_process_add_island(struct mw_process *process, uint64_t addr, uint64_t len_bytes);

#endif

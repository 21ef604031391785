/* The agent in one address space: putting it there, and turning it on and off. */
#ifndef MW_INJECT_INJECTION_H
#define MW_INJECT_INJECTION_H

#include "agent/shared.h"
#include "inject/journal.h"
#include "unwind/code.h"

struct mw_agent_options {
	uint64_t sample_bytes;       /* 0: every call. */
	uint64_t sized_sample_bytes; /* As mw_control has it. */
	unsigned depth;
	bool watches_guards; /* As mw_control has it. */
	bool force;          /* Inject even into a target with a seccomp filter of its own. */
};

struct mw_injection {
	const struct mw_feed *feed;
	struct mw_agent_options options;
	struct mw_target *target;

	/* During a hook of the tracer's that has stopped threads. */
	struct mw_remote *remote;
	bool code_may_run;             /* Threads may stand in the functions that get patched. */
	struct mw_hook_editor *editor; /* Or NULL. */

	uint64_t agent_addr, shared_addr; /* 0 until they are mapped. */
	uint64_t shared_bytes;            /* How much of it is known to be mapped there. */
	struct mw_journal journal;
	struct mw_shared_memory *shared; /* Our own mapping; NULL while the agent is off. */
	char *failure; /* Why the agent cannot run here, and the remedy; or NULL. */
};

/* The address of a symbol of the agent, which is started if need be; 0 if it cannot be. */
uint64_t mw_injection_symbol(struct mw_injection *injection, const char *name);

/* Maps the agent unless it is there, and turns it on with new shared memory. May set `failure`. */
bool mw_injection_start(struct mw_injection *injection);

/* Sets `failure` if no agent could run there, whatever its code turns out to be. */
void mw_injection_check(struct mw_injection *injection);

/* After an attach: finds what an earlier tracer left, and removes its patches. */
void mw_injection_recover(struct mw_injection *injection);

/* Takes over what a fork has copied. The agent is off in the child until it is started. */
void mw_injection_inherit(struct mw_injection *child, const struct mw_injection *parent);

/* While the agent is on: reports what it has added to its mapping. */
void mw_injection_follow_growth(struct mw_injection *injection);

/* Turns the agent off. If there is a remote, it has every thread, and the patches are removed. */
void mw_injection_stop(struct mw_injection *injection);

/* False if a seccomp filter of its own might kill the process for a syscall that we make in it. */
bool mw_injection_may_call(const struct mw_injection *injection);

/* Maps an island within reach of addr. It takes such a syscall. */
bool mw_injection_add_island(struct mw_injection *injection, uint64_t addr, uint64_t len_bytes);

#endif

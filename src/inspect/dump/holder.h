/*
 * The thread of ours that traces a process for as long as its dump needs. While the caller reads,
 * it looks after the copy or the stopped threads; and when it ends, the kernel lets go of threads
 * that never came to a stop, which no request of ptrace can do. For a copy that another thread
 * has made it only watches the memory, and has the copy reaped after an exec.
 */
#ifndef MW_INSPECT_DUMP_HOLDER_H
#define MW_INSPECT_DUMP_HOLDER_H

#include "inspect/dump/dump.h"
#include "inspect/dump/survey.h"

struct mw_dump_capture;
struct mw_holder;

struct mw_hold_request {
	struct mw_modules *modules;
	const mw_survey *survey; /* From just before. */
};

/*
 * Gives the dump its threads, mappings, pages and holder. It forks unless why_not_copied is set,
 * and sets that if the fork fails. Returns 0, or the errno value of a refusal.
 */
int mw_holder_take(struct mw_dump *dump, const struct mw_hold_request *request);

/* Gives the dump a holder for a copy that the calling thread traces. That thread frees it. */
void mw_holder_adopt(struct mw_dump *dump, const struct mw_dump_capture *capture);

/* Returns when the process is as it was. */
void mw_holder_free(struct mw_holder *holder);

/* Whether a signal waits that asks us to end. The modes keep those blocked. */
bool mw_holder_is_interrupted(void);

#endif

/* Turns the agent's records of custom functions into events, for one address space. */
#ifndef MW_HEAP_CUSTOM_RECORD_H
#define MW_HEAP_CUSTOM_RECORD_H

#include "heap/custom/custom.h"

struct mw_custom_space;

/* Events of blocks go to sampler, or to the feed if that is NULL. Both arguments outlive it. */
struct mw_custom_space *mw_custom_space_new(struct mw_custom *custom, struct mw_sink *sampler);

/* After the last record: before an exec, an exit or a detach. Sends what was held back. */
void mw_custom_space_free(struct mw_custom_space *space);

/*
 * The words are the target's, and are checked. event is of MW_CUSTOM and MW_OP_NAMED, and has its
 * pid, tid, time and stack; the caller may use it again and need reset nothing else.
 */
void mw_custom_record(struct mw_custom_space *space, struct mw_event *event, const uint64_t *words,
		      uint32_t count);

#endif

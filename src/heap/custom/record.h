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

/*
 * The same for the two records that need no words: an unnested call that was given only a size, and
 * one that was given only a block. depth is the record's number.
 */
void mw_custom_allocated(struct mw_custom_space *space, struct mw_event *event, mw_stack_id caller,
			 uint32_t id, uint64_t addr, uint64_t size_bytes);
void mw_custom_released(struct mw_custom_space *space, struct mw_event *event, mw_stack_id caller,
			uint32_t id, uint64_t addr, uint64_t depth);

#endif

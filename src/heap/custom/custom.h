/* The metric `custom`, and probes: what the observer asks of the functions that the user named. */
#ifndef MW_HEAP_CUSTOM_CUSTOM_H
#define MW_HEAP_CUSTOM_CUSTOM_H

#include "heap/calls.h"
#include "heap/observer.h"
#include "symbols/code.h"

struct mw_named;
struct mw_injection;

struct mw_named *mw_named_new(const struct mw_feed *feed, const struct mw_heap_options *options);
void mw_named_free(struct mw_named *named);

/* The agent has started in a process (exec, attach or fork), or cannot: sends MW_EV_MEASURE. */
void mw_named_measure(struct mw_named *named, int32_t pid, uint32_t flags);

/* Once for each executable range of a file, before its code runs. Calls mw_hooks_install. */
void mw_named_code(struct mw_named *named, struct mw_injection *process,
		   const struct mw_code *code);

/*
 * The words are the target's, and are checked. event is of MW_CUSTOM and MW_OP_NAMED, and has its
 * pid, tid, time and stack; the caller may use it again and need reset nothing else.
 */
void mw_named_record(struct mw_named *named, struct mw_calls *calls, struct mw_event *event,
		     const uint64_t *words, uint32_t count);

/* After the last record of an address space: before its exec, its exit or a detach. */
void mw_named_end(struct mw_named *named, struct mw_calls *calls);

struct mw_error *mw_named_finish(struct mw_named *named);

#endif

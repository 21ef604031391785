/* The metric `custom`, and probes: what the observer asks of the functions that the user named. */
#ifndef MW_HEAP_CUSTOM_CUSTOM_H
#define MW_HEAP_CUSTOM_CUSTOM_H

#include "heap/calls.h"
#include "heap/observer.h"
#include "symbols/code.h"

struct mw_custom;
struct mw_injection;

struct mw_custom *mw_custom_new(const struct mw_feed *feed, const struct mw_heap_options *options);
void mw_custom_free(struct mw_custom *custom);

/* The agent has started in a process (exec, attach or fork), or cannot: sends MW_EV_MEASURE. */
void mw_custom_measure(struct mw_custom *custom, int32_t pid, uint32_t flags);

/* Once for each executable range of a file, before its code runs. Calls mw_hooks_install. */
void mw_custom_code(struct mw_custom *custom, struct mw_injection *injection,
		    const struct mw_code *code);

/*
 * The words are the target's, and are checked. event is of MW_CUSTOM and MW_OP_NAMED, and has its
 * pid, tid, time and stack; the caller may use it again and need reset nothing else.
 */
void mw_custom_record(struct mw_custom *custom, struct mw_calls *calls, struct mw_event *event,
		      const uint64_t *words, uint32_t count);

/* After the last record of an address space: before its exec, its exit or a detach. */
void mw_custom_end(struct mw_custom *custom, struct mw_calls *calls);

struct mw_error *mw_custom_finish(struct mw_custom *custom);

#endif

/* The tracer's end of one running agent: reads its records, and answers its questions. */
#ifndef MW_HEAP_LISTENER_H
#define MW_HEAP_LISTENER_H

#include "heap/allocators.h"
#include "heap/custom/custom.h"
#include "heap/ring.h"

struct mw_listener;

/* The process has its shared memory for as long as this lives. named may be NULL. */
struct mw_listener *mw_listener_new(const struct mw_injection *process,
				    const struct mw_allocators *allocators, struct mw_named *named);
void mw_listener_free(struct mw_listener *listener);

struct mw_drained mw_listener_drain(struct mw_listener *listener);

/* From now on, calls of the malloc family are dropped. */
void mw_listener_mute_heap(struct mw_listener *listener);

/* A new thread is stopped, and has not run. */
void mw_listener_thread(struct mw_listener *listener, pid_t tid, bool alive);

/* The code in a range has gone, or is new. */
void mw_listener_forget_code(struct mw_listener *listener, uint64_t addr, uint64_t len_bytes);

#endif

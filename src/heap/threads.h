/* The agent knows a thread by its thread pointer, its key; the tracer knows it by its id. */
#ifndef MW_HEAP_THREADS_H
#define MW_HEAP_THREADS_H

#include <sys/types.h>

#include "util/map.h"

/* All zeros is an empty one. */
struct mw_thread_keys {
	struct mw_map keys;  /* By id. */
	struct mw_map users; /* By key. */
};

void mw_thread_keys_release(struct mw_thread_keys *threads);

void mw_thread_keys_add(struct mw_thread_keys *threads, pid_t tid, uint64_t key);

/* Returns its key if no other thread has that too (as a child of vfork does), else 0. */
uint64_t mw_thread_keys_remove(struct mw_thread_keys *threads, pid_t tid);

/* A key that we have not seen is that of the first thread, which sets its own up. */
pid_t mw_thread_keys_find(struct mw_thread_keys *threads, uint64_t key, pid_t first);

#endif

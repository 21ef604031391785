/* What the thread descriptors of 64-bit glibc and musl tell. It takes no symbols. */
#ifndef MW_TARGET_PTHREADS_H
#define MW_TARGET_PTHREADS_H

#include <stddef.h>

#include "target/memory.h"

/* How near the top of its stack a descriptor lies. On aarch64 the static TLS is above it. */
#define MW_PTHREAD_TOP_BYTES 12288

/*
 * Whether a thread has ended, and is neither joined nor detached. tid_addr is where its descriptor
 * keeps the id: clone's parent_tid. ended_tid is that id if the thread is known to have made its
 * exit call, else 0. Memory that is no descriptor, or is one no longer, gives false.
 */
bool mw_pthread_is_unjoined(struct mw_memory memory, uint64_t tid_addr, pid_t ended_tid);

/* The tid_addr of such a thread at the top of the stack [start, end), or 0. */
uint64_t mw_pthread_find_unjoined(struct mw_memory memory, uint64_t start, uint64_t end);

/* The function that a live thread of glibc's was started with, or 0. It is not stopped. */
uint64_t mw_pthread_routine(pid_t tid, bool (*is_code)(const void *context, uint64_t addr),
			    const void *context);

#endif

#ifndef MW_UTIL_THREAD_H
#define MW_UTIL_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "util/error.h"

/* Every signal but those that report a fault of our own. abort() unblocks its own. */
void mw_thread_async_signals(sigset_t *set);

/* Starts a thread with asynchronous signals blocked, so that they all reach the loop. */
struct mw_error *mw_thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

#endif

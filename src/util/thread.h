#ifndef MW_UTIL_THREAD_H
#define MW_UTIL_THREAD_H

#include <pthread.h>

#include "util/error.h"

/* Starts a thread with asynchronous signals blocked, so that they all reach the loop. */
struct mw_error *mw_thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

#endif

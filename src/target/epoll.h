/* An event loop may give its only pointer to a connection to the kernel, as epoll_event.data. */
#ifndef MW_TARGET_EPOLL_H
#define MW_TARGET_EPOLL_H

#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

typedef MW_VEC(uint64_t) mw_epoll_words;

typedef MW_VEC(int) mw_epoll_sets;

/* Appends their descriptors. It looks at every open file, so do it before a pause. */
void mw_epoll_sets_find(pid_t tid, mw_epoll_sets *sets);

/* Appends the data of each of their entries, as they are now, and empties `sets`. */
void mw_epoll_sets_drain(pid_t tid, mw_epoll_sets *sets, mw_epoll_words *words);

#endif

/* An event loop may give its only pointer to a connection to the kernel, as epoll_event.data. */
#ifndef MW_INSPECT_ROOTS_EPOLL_H
#define MW_INSPECT_ROOTS_EPOLL_H

#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

typedef MW_VEC(uint64_t) mw_epoll_words;

/* Appends the data of each entry of the thread's epoll sets, as they are now. */
void mw_epoll_words_read(pid_t tid, mw_epoll_words *words);

#endif

/*
 * A process as it was when it began to exit. The kernel kills its other threads, and each of them
 * stops once more with the registers that it had, before or after the one that called exit_group.
 */
#ifndef MW_HEAP_LEAKS_EXIT_H
#define MW_HEAP_LEAKS_EXIT_H

#include "inspect/dump/dump.h"

/* All zeros at first. */
struct mw_exiting_threads {
	struct mw_dump *kept; /* It has only threads. */
};

/*
 * Call it at each thread's exit stop; status is as waitpid would give it. True if the process is
 * exiting, and no thread will run its code again.
 */
bool mw_exiting_threads_gather(struct mw_exiting_threads *threads, pid_t pid, pid_t tid, int status,
			       bool is_last);

/* After true, while tid is still stopped. The dump takes the threads. */
struct mw_dump *mw_exiting_threads_dump(struct mw_exiting_threads *threads,
					const struct mw_target *target, pid_t tid);

void mw_exiting_threads_release(struct mw_exiting_threads *threads);

#endif

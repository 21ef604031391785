/* A word on which a stack depends, and its value. Freestanding: the agent includes it. */
#ifndef MW_RUNTIMES_CHECK_H
#define MW_RUNTIMES_CHECK_H

#include <stdint.h>

#define MW_OUTER_FP 2 /* As an address: the frame pointer itself. */

/* Added to an address. Without either, it is on the thread's stack. */
#define MW_OUTER_OFF_STACK 1   /* It is known to be mapped. */
#define MW_OUTER_OTHER_STACK 4 /* It has to be probed first. */

struct mw_outer_check {
	uint64_t addr, value;
};

#endif

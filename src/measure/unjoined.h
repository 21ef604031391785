/* The threads of an address space that have ended, and are neither joined nor detached. */
#ifndef MW_MEASURE_UNJOINED_H
#define MW_MEASURE_UNJOINED_H

#include "core/snapshot.h"
#include "trace/observer.h"
#include "util/map.h"

struct mw_ended_thread {
	uint64_t tid_addr; /* As in target/pthreads.h. */
	pid_t tid;         /* 0 if its end was not seen. */
	mw_stack_id starter;
	uint64_t ended_ns; /* Or when it was found. */
	/* A fork brought it from another process, and libc has put its stack in the cache. */
	bool inherited;
};

/* All zeros is an empty set. */
struct mw_unjoined {
	struct mw_map threads; /* struct mw_ended_thread, by tid_addr. */
	bool searched;
};

void mw_unjoined_clear(struct mw_unjoined *unjoined);

/* It is held until a check finds it joined or detached. */
void mw_unjoined_add(struct mw_unjoined *unjoined, const struct mw_ended_thread *thread);
void mw_unjoined_remove(struct mw_unjoined *unjoined, uint64_t tid_addr);

/* Drops those that are joined or detached by now. */
void mw_unjoined_check(struct mw_unjoined *unjoined, const struct mw_target *target);

/* Adds those whose end was not seen, from the mappings that look like stacks. */
void mw_unjoined_search(struct mw_unjoined *unjoined, const struct mw_feed *feed,
			const struct mw_target *target);

/* False if its stack is no mapping to itself, as one that the program supplied may not be. */
bool mw_unjoined_stack_of(const struct mw_ended_thread *thread, const struct mw_feed *feed,
			  pid_t pid, struct mw_region *region);

#endif

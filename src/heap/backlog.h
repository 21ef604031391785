/*
 * Threads that log faster than we read keep their rings full. A fork waits until all that is read,
 * and a tracer that never sleeps waits for its share of a busy processor at each of the dozens of
 * stops in a child's start. So while such a process starts children, its threads get room in turns,
 * and what they log is read between stops. The turns are few and long, since after a fork each page
 * that a thread writes to faults again.
 */
#ifndef MW_HEAP_BACKLOG_H
#define MW_HEAP_BACKLOG_H

#include "heap/rings.h"

/* Of one process. All zeros is how it starts. */
struct mw_backlog {
	uint64_t full_until_ns, starting_until_ns, next_turn_ns;
	bool is_paced;
};

void mw_backlog_note_fork(struct mw_backlog *backlog, struct mw_shared_memory *shared,
			  uint64_t now_ns);
/* started_ns: when any process last began, mapped code or ended. */
void mw_backlog_note_drain(struct mw_backlog *backlog, struct mw_shared_memory *shared,
			   struct mw_drained drained, uint64_t started_ns, uint64_t now_ns);

/* What a routine drain is to take now. */
static inline enum mw_drain_extent mw_backlog_extent(const struct mw_backlog *backlog,
						     uint64_t now_ns)
{
	return now_ns < backlog->next_turn_ns ? MW_DRAIN_AHEAD : MW_DRAIN_SOME;
}

#endif

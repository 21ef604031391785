/* Turns the memory calls of an strace log into events. The core keeps the mappings. */
#ifndef MW_IMPORT_STRACE_MEMORY_H
#define MW_IMPORT_STRACE_MEMORY_H

#include "import/strace_gaps.h"
#include "util/map.h"

/* What the calls themselves do not repeat about one address space. */
struct mw_strace_space {
	size_t users;
	uint64_t first_break, current_break; /* 0 before the first brk. */
	struct mw_map attached_bytes;        /* Of each shared segment, by its address. */
};

/* A space with one user: a copy of `from`, or an empty one if that is NULL. */
struct mw_strace_space *mw_strace_space_new(const struct mw_strace_space *from);
/* The last user to leave frees it. Accepts NULL. */
void mw_strace_space_leave(struct mw_strace_space *space);

struct mw_strace_memory {
	const struct mw_feed *feed;
	struct mw_strace_gaps *gaps;
	mw_stack_id no_stack;
	mw_string_id heap, segment;
	struct mw_map segment_bytes; /* By the segment's id. */
};

void mw_strace_memory_init(struct mw_strace_memory *memory, const struct mw_feed *feed,
			   struct mw_strace_gaps *gaps);
void mw_strace_memory_clear(struct mw_strace_memory *memory);

/* Whether the call shows a break that only a new program can have. */
bool mw_strace_memory_is_new(const struct mw_strace_memory *memory,
			     const struct mw_strace_space *space,
			     const struct mw_strace_call *call);

/* event has its time, ids and origin filled in. */
void mw_strace_memory_apply(struct mw_strace_memory *memory, struct mw_strace_space *space,
			    const struct mw_strace_record *record, struct mw_event *event);

#endif

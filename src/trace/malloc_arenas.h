/*
 * Tells the heaps of glibc's thread arenas from other mappings. All later blocks of the thread go
 * there, so a heap is malloc's, and not that of the call which happened to open it.
 */
#ifndef MW_TRACE_MALLOC_ARENAS_H
#define MW_TRACE_MALLOC_ARENAS_H

#include "core/stacks.h"
#include "trace/syscalls.h"

#define MW_ARENA_CANDIDATES 16
#define MW_ARENA_CALLERS 4

struct mw_traced_space;
struct mw_tracer;

/* Of an address space. A fork copies it. */
struct mw_malloc_arenas {
	/* Mappings that have the shape of a heap, but as yet no header. */
	struct mw_arena_candidate {
		uint64_t addr;
		unsigned checks_left;
	} candidates[MW_ARENA_CANDIDATES];
	unsigned candidate_count;
	mw_frame_id callers[MW_ARENA_CALLERS]; /* Of mmap, that have been seen to open a heap. */
	unsigned caller_count;
};

/* The stack under which to record an mmap: MW_LABEL_MALLOC_ARENAS, or its own. */
mw_stack_id mw_malloc_arenas_attribute(const struct mw_tracer *tracer,
				       const struct mw_traced_space *space,
				       const struct mw_call *call, mw_stack_id stack);

/* Before an mprotect that makes addr writable is recorded. */
void mw_malloc_arenas_note_writable(const struct mw_tracer *tracer, struct mw_traced_space *space,
				    uint64_t addr);

/* Moves the candidates that have got a heap's header to the label. */
void mw_malloc_arenas_check(const struct mw_tracer *tracer, struct mw_traced_space *space);

#endif

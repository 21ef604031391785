/* What the entries of allocators share. */
#ifndef MW_AGENT_HEAP_H
#define MW_AGENT_HEAP_H

#include "agent/ring.h"

#define MW_NESTING_BYTES (64 << 10) /* No allocator uses more stack between two of its entries. */

/*
 * Guards that hide nothing, for an entry that wants to know whether the call under it reaches one
 * of malloc's: that leaves 0. The first may have a block added, whose realloc leaves the second.
 */
#define MW_GUARD_WATCHING (UINT64_C(1) << 63)
#define MW_GUARD_RESIZED (UINT64_C(1) << 62)

#pragma GCC visibility push(hidden)

/* If it failed, addr is the block that a realloc has left as it was. */
void mw_log_alloc(const struct mw_caller *caller, unsigned op, uint64_t addr, uint64_t size,
		  bool failed);

/*
 * Whether an allocator is calling one of its own entries. A guard that a longjmp has left behind is
 * recognised by its address, or by its mark having been overwritten.
 */
MW_INLINE bool mw_is_nested(const struct mw_agent_thread *thread, uint64_t sp)
{
	uint64_t guard = thread->guard;

	/* NOLINTBEGIN(performance-no-int-to-ptr): its own stack. */
	return MW_UNLIKELY(guard) && guard - sp < MW_NESTING_BYTES &&
	       *(const uint64_t *)guard == ~guard;
	/* NOLINTEND(performance-no-int-to-ptr) */
}

/* NULL if the call is to go straight through. */
MW_INLINE struct mw_agent_thread *mw_logging_thread(uint64_t sp)
{
	struct mw_agent_thread *thread = mw_thread_self();

	return MW_LIKELY(thread && !mw_is_nested(thread, sp)) ? thread : NULL;
}

MW_INLINE const struct mw_heap_hook *mw_hook_of(const struct mw_hook_site *site)
{
	return (const struct mw_heap_hook *)site->data;
}

MW_INLINE void mw_log_free(struct mw_agent_thread *thread, uint64_t pc, uint64_t sp, unsigned op,
			   uint64_t addr)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	struct mw_thread_ring *ring = mw_ring_open(shared, thread, sp);

	if (MW_UNLIKELY(!ring))
		return;
	mw_ring_put(shared, ring, addr, mw_tag(MW_RECORD_FREE, op, pc), NULL, 0);
	mw_ring_close(ring);
}

#pragma GCC visibility pop

#endif

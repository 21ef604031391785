/* The entry for the C library's brk: see trace/passed_brk.h. */
#include "agent/brk_marks.h"
#include "agent/ring.h"

MW_INLINE void log_call(struct mw_thread_ring *ring, uint64_t addr, uint32_t slot, bool is_done)
{
	mw_ring_publish(ring, addr,
			mw_tag_with_slot(MW_RECORD_ALLOC, MW_OP_RAISED_BREAK, slot, is_done),
			MW_RECORD_WORDS);
}

/* It is logged beforehand too, since a signal may come between the call and its record. */
static bool grow(struct mw_shared_memory *shared, const struct mw_caller *caller, uint64_t function,
		 uint64_t addr)
{
	struct mw_agent_thread *thread = mw_thread_self();
	struct mw_thread_ring *ring = thread ? mw_ring_open(shared, thread, caller->sp) : NULL;

	if (!ring)
		return false;

	const uint32_t slot = mw_ring_stack(shared, ring, caller);
	bool has_grown = false;

	if (slot != MW_NO_SLOT && mw_ring_reserve(shared, ring, 2 * MW_RECORD_WORDS) &&
	    MW_LOAD(shared->may_log_brk, RELAXED)) {
		log_call(ring, addr, slot, false);
		has_grown = (int)mw_call(function, addr, MW_BRK_LOGGED, 0) == 0;
		/* A brk of the program's own might leave that register as it finds it. */
		mw_cpu_clear_second_argument();
	}
	if (has_grown)
		log_call(ring, addr, slot, true);
	mw_ring_close(ring);
	return has_grown;
}

/* A call that has failed is made again, for the tracer to see. */
MW_ENTRY(mw_enter_brk)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);

	(void)a1, (void)a2;
	if (shared && MW_LOAD(shared->may_log_brk, RELAXED) &&
	    a0 > (uint64_t)mw_cpu_syscall(__NR_brk, 0, 0, 0, 0) &&
	    grow(shared, &MW_CALLER(), site->original, a0))
		return 0;
	return mw_call(site->original, a0, MW_BRK_HOOKED, 0);
}

/*
 * The entries for the tables of Python's allocator, whose functions take a context first. That
 * allocator hands some blocks on to malloc: which ones depends on the build and on PYTHONMALLOC.
 * So a call is logged here only if it turns out that no entry of malloc's has seen it.
 */
#include "agent/heap.h"

/* Returns whether malloc's family stayed out of it. */
MW_INLINE bool call_watched(struct mw_agent_thread *thread, const struct mw_hook_site *site,
			    MW_ARGUMENTS, uint64_t *result)
{
	thread->guard = MW_GUARD_WATCHING;
	*result = mw_call(site->original, a0, a1, a2);

	const bool is_unseen = thread->guard == MW_GUARD_WATCHING;

	thread->guard = 0;
	return is_unseen;
}

MW_INLINE const struct mw_object_hook *hook_of(const struct mw_hook_site *site)
{
	return (const struct mw_object_hook *)site->data;
}

MW_INLINE uint64_t asked_bytes(const struct mw_hook_site *site, uint64_t size)
{
	return size - hook_of(site)->padding_bytes;
}

MW_ENTRY(mw_enter_object_malloc)
{
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	uint64_t addr = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);
	if (call_watched(thread, site, a0, a1, a2, &addr) && addr &&
	    mw_sample_takes(thread, MW_STREAM_HEAP, asked_bytes(site, a1)))
		mw_log_alloc(&MW_CALLER(), hook_of(site)->op, addr, asked_bytes(site, a1), false);
	return addr;
}

MW_ENTRY(mw_enter_object_calloc)
{
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	uint64_t addr = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);
	if (call_watched(thread, site, a0, a1, a2, &addr) && addr &&
	    mw_sample_takes(thread, MW_STREAM_HEAP, asked_bytes(site, a1 * a2)))
		mw_log_alloc(&MW_CALLER(), hook_of(site)->op, addr, asked_bytes(site, a1 * a2),
			     false);
	return addr;
}

/* The GIL keeps other threads from the old block until its release has been logged. */
MW_ENTRY(mw_enter_object_realloc)
{
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	const struct mw_caller caller = MW_CALLER();
	uint64_t addr = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);
	thread->guard = MW_GUARD_WATCHING | a1;
	addr = mw_call(site->original, a0, a1, a2);

	const uint64_t guard = thread->guard;
	const bool is_unseen = guard == (MW_GUARD_WATCHING | a1);

	thread->guard = 0;
	/* tracemalloc calls free after the realloc, which wipes that guard. */
	if (!addr || guard == MW_GUARD_RESIZED || (addr == a1 && !is_unseen))
		return addr;
	if (a1 && mw_sample_may_hold(a1))
		mw_log_free(thread, caller.pc, sp,
			    is_unseen ? MW_OP_OBJECT_RESIZE : MW_OP_OBJECT_FREE, a1);
	if (is_unseen && mw_sample_takes(thread, MW_STREAM_HEAP, asked_bytes(site, a2)))
		mw_log_alloc(&caller, hook_of(site)->op, addr, asked_bytes(site, a2), false);
	return addr;
}

/* As that. With sampling, malloc's free asks the same question and gets the same answer. */
MW_ENTRY(mw_enter_object_free)
{
	struct mw_agent_thread *thread = NULL;
	uint64_t result = 0;

	if (!a1 || !mw_sample_may_hold(a1) || !(thread = mw_logging_thread(sp)))
		return mw_call(site->original, a0, a1, a2);
	if (call_watched(thread, site, a0, a1, a2, &result))
		mw_log_free(thread, MW_CALLER().pc, sp, MW_OP_OBJECT_FREE, a1);
	return result;
}

/* Without a GIL a release is logged first. The allocator of those builds never calls malloc. */

MW_ENTRY(mw_enter_threaded_realloc)
{
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	const struct mw_caller caller = MW_CALLER();
	uint64_t addr = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);
	if (a1 && mw_sample_may_hold(a1))
		mw_log_free(thread, caller.pc, sp, MW_OP_OBJECT_RESIZE, a1);
	if (call_watched(thread, site, a0, a1, a2, &addr) &&
	    (!addr || mw_sample_takes(thread, MW_STREAM_HEAP, asked_bytes(site, a2))))
		mw_log_alloc(&caller, hook_of(site)->op, addr ? addr : a1, asked_bytes(site, a2),
			     !addr);
	return addr;
}

MW_ENTRY(mw_enter_threaded_free)
{
	struct mw_agent_thread *thread = NULL;

	if (a1 && mw_sample_may_hold(a1) && (thread = mw_logging_thread(sp)))
		mw_log_free(thread, MW_CALLER().pc, sp, MW_OP_OBJECT_FREE, a1);
	return mw_call(site->original, a0, a1, a2);
}

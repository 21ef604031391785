/*
 * The entries for malloc and its family. Each takes the function's first three arguments, then what
 * MW_HOOK_ARGUMENTS adds.
 */
#include "agent/heap.h"

#define DEBUG_HEADER_BYTES 32 /* Python's debug allocator puts less before a block. */
#define SIZE_BITS (64 - MW_TAG_HIGH_SHIFT)

/* NOLINTBEGIN(performance-no-int-to-ptr): the addresses are this process's own. */

MW_INLINE uint64_t call_guarded(struct mw_agent_thread *thread, uint64_t function, MW_ARGUMENTS)
{
	volatile uint64_t mark = ~(uintptr_t)&mark;
	uint64_t result = 0;

	thread->guard = (uintptr_t)&mark;
	result = mw_call(function, a0, a1, a2);
	thread->guard = 0;
	return result;
}

MW_INLINE uint64_t word_at(uint64_t addr)
{
	return *(const uint64_t *)addr;
}

/* NOLINTEND(performance-no-int-to-ptr) */

MW_INLINE uint64_t argument(uint8_t index, MW_ARGUMENTS)
{
	return index == 0 ? a0 : index == 1 ? a1 : a2;
}

MW_INLINE unsigned op_of(const struct mw_hook_site *site)
{
	return mw_hook_of(site)->op & ~MW_HOOK_SIZED;
}

MW_INLINE uint64_t size_of(const struct mw_heap_hook *hook, MW_ARGUMENTS)
{
	uint64_t size = argument(hook->size, a0, a1, a2);

	if (hook->factor != MW_NO_ARGUMENT &&
	    __builtin_mul_overflow(size, argument(hook->factor, a0, a1, a2), &size))
		return UINT64_MAX;
	return size;
}

void mw_log_alloc(const struct mw_caller *caller, unsigned op, uint64_t addr, uint64_t size,
		  bool failed)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	struct mw_agent_thread *thread = mw_thread_self();
	struct mw_thread_ring *ring = thread ? mw_ring_open(shared, thread, caller->sp) : NULL;
	uint32_t slot = 0;

	if (MW_UNLIKELY(!ring))
		return;
	if (MW_UNLIKELY(mw_control.sample_bytes) && !failed)
		mw_sample_mark(addr);
	slot = mw_ring_stack(shared, ring, caller);
	if (MW_LIKELY(slot != MW_NO_SLOT && !failed && !(size >> SIZE_BITS)))
		mw_ring_put(shared, ring, addr, mw_tag_with_slot(MW_RECORD_ALLOC, op, slot, size),
			    NULL, 0);
	else if (slot != MW_NO_SLOT)
		mw_ring_put(shared, ring, addr,
			    mw_tag_with_slot(MW_RECORD_ODD_ALLOC, op, slot, failed), &size, 1);
	mw_ring_close(ring);
}

/* The block's usable size if it is among those that are measured; else 0. */
MW_INLINE uint64_t measure(struct mw_agent_thread *thread, uint64_t pc,
			   const struct mw_hook_site *site, uint64_t addr)
{
	const struct mw_sized_hook *hook = (const struct mw_sized_hook *)site->data;
	const uint64_t sample_bytes = mw_control.sized_sample_bytes;

	if (MW_LIKELY(!(hook->hook.op & MW_HOOK_SIZED)) || !addr || !sample_bytes ||
	    pc - hook->late_addr < hook->late_bytes)
		return 0;

	const uint64_t usable = call_guarded(thread, hook->usable_size, addr, 0, 0);
	const uint64_t spread = addr * MW_SPREAD;
	const uint64_t dice = (spread ^ spread >> 32) * MW_SPREAD;

	return (uint64_t)((unsigned __int128)dice * sample_bytes >> 64) < usable ? usable : 0;
}

static void log_sized(const struct mw_caller *caller, unsigned op, uint64_t addr, uint64_t usable,
		      uint64_t more)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	struct mw_agent_thread *thread = mw_thread_self();
	struct mw_thread_ring *ring = thread ? mw_ring_open(shared, thread, caller->sp) : NULL;

	if (MW_UNLIKELY(!ring))
		return;
	mw_ring_put(shared, ring, addr, mw_tag(MW_RECORD_FREE, op, caller->pc),
		    (const uint64_t[]){ usable, more }, 2);
	mw_ring_close(ring);
}

MW_INLINE void note_sized(struct mw_agent_thread *thread, const struct mw_caller *caller,
			  const struct mw_hook_site *site, unsigned op, uint64_t addr,
			  uint64_t size)
{
	const uint64_t usable = measure(thread, caller->pc, site, addr);

	if (MW_UNLIKELY(usable))
		log_sized(caller, op, addr, usable, size);
}

MW_INLINE void note_release(struct mw_agent_thread *thread, const struct mw_caller *caller,
			    const struct mw_hook_site *site, unsigned op, uint64_t addr)
{
	const uint64_t usable = measure(thread, caller->pc, site, addr);

	if (usable)
		log_sized(caller, MW_OP_SIZED_FREE, addr, usable, op);
	else if (addr && mw_sample_may_hold(addr))
		mw_log_free(thread, caller->pc, caller->sp, op, addr);
}

MW_INLINE void note_unsized_result(struct mw_agent_thread *thread, struct mw_caller caller,
				   const struct mw_hook_site *site, uint64_t addr, uint64_t size)
{
	if (!addr ? size != 0 : mw_sample_takes(thread, MW_STREAM_HEAP, size))
		mw_log_alloc(&caller, op_of(site), addr, size, !addr);
}

MW_INLINE void note_result(struct mw_agent_thread *thread, struct mw_caller caller,
			   const struct mw_hook_site *site, uint64_t addr, uint64_t size)
{
	note_sized(thread, &caller, site, MW_OP_SIZED_ALLOC, addr, size);
	note_unsized_result(thread, caller, site, addr, size);
}

/* Takes the size first and returns the block, which it never measures. */
MW_ENTRY(mw_enter_malloc)
{
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	uint64_t addr = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);
	addr = call_guarded(thread, site->original, a0, a1, a2);
	note_unsized_result(thread, MW_CALLER(), site, addr, a0);
	return addr;
}

/* While no thread is favoured. One whose count is 0 still looks for Python's start at each call. */
MW_ENTRY(mw_enter_early_malloc)
{
	struct mw_agent_thread *thread = mw_thread_self();
	uint64_t none = 0;

	if (thread && thread->key != MW_THREAD_BARE && thread->until_sample[MW_STREAM_HEAP] &&
	    __atomic_compare_exchange_n(&mw_control.favoured_key, &none, MW_THREAD_GONE, false,
					__ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
	    !mw_control.watches_guards) {
		mw_control.favoured_until_sample = (uint64_t)mw_sample_gap(thread);
		MW_STORE(mw_control.favoured_key, thread->key, RELEASE);
	}
	return mw_enter_malloc(a0, a1, a2, sp, site, fp);
}

/* The call has reached the favoured thread's next sample. */
MW_ENTRY(mw_enter_favoured_malloc)
{
	struct mw_agent_thread *thread = mw_thread_self();
	uint64_t addr = 0;

	if (thread)
		mw_control.favoured_until_sample = (uint64_t)mw_sample_gap(thread);
	if (!thread || mw_is_nested(thread, sp))
		return mw_call(site->original, a0, a1, a2);
	addr = call_guarded(thread, site->original, a0, a1, a2);
	mw_log_alloc(&MW_CALLER(), op_of(site), addr, a0, !addr);
	return addr;
}

/* For sampling, where malloc calls no other entry: most calls then need no frame. */
MW_ENTRY(mw_enter_sampled_malloc)
{
	const uint64_t favoured_key = MW_LOAD(mw_control.favoured_key, RELAXED);

	(void)a1, (void)a2; /* Keeping them would take a frame. */
	if (MW_UNLIKELY(!favoured_key))
		return mw_enter_early_malloc(a0, 0, 0, sp, site, fp);
	if (favoured_key == mw_cpu_thread_pointer()) {
		const uint64_t until = MW_LOAD(mw_control.favoured_until_sample, RELAXED);

		if (MW_UNLIKELY(a0 >= until))
			return mw_enter_favoured_malloc(a0, 0, 0, sp, site, fp);
		MW_STORE(mw_control.favoured_until_sample, until - a0, RELAXED);
	} else {
		struct mw_agent_thread *thread =
			mw_thread_at_home(MW_LOAD(mw_control.shared, RELAXED));

		if (MW_UNLIKELY(!thread || thread->guard ||
				!mw_sample_skips(thread, MW_STREAM_HEAP, a0)))
			return mw_enter_malloc(a0, 0, 0, sp, site, fp);
	}
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return ((uint64_t(*)(uint64_t))site->original)(a0);
}

/* Returns the block. */
MW_ENTRY(mw_enter_alloc)
{
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	uint64_t size = size_of(mw_hook_of(site), a0, a1, a2);
	uint64_t addr = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);
	addr = call_guarded(thread, site->original, a0, a1, a2);
	note_result(thread, MW_CALLER(), site, addr, size);
	return addr;
}

MW_ENTRY(mw_enter_posix_memalign)
{
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	uint64_t error = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);
	error = call_guarded(thread, site->original, a0, a1, a2);
	note_result(thread, MW_CALLER(), site, (int)error ? 0 : word_at(a0), a2);
	return error;
}

/* Returns a copy of a string, which it did not get from malloc's entry. */
MW_ENTRY(mw_enter_strdup)
{
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	const volatile char *copy = NULL;
	uint64_t len = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	copy = (const char *)call_guarded(thread, site->original, a0, a1, a2);
	while (copy && copy[len])
		len++;
	note_result(thread, MW_CALLER(), site, (uintptr_t)copy, len + 1);
	return (uintptr_t)copy;
}

MW_ENTRY(mw_enter_realloc)
{
	const struct mw_heap_hook *hook = mw_hook_of(site);
	struct mw_caller caller = MW_CALLER();
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	uint64_t old = argument(hook->pointer, a0, a1, a2);
	uint64_t size = size_of(hook, a0, a1, a2);
	uint64_t addr = 0;

	if (!thread)
		return mw_call(site->original, a0, a1, a2);

	const bool is_watched = thread->guard - (MW_GUARD_WATCHING | old) < DEBUG_HEADER_BYTES;

	note_release(thread, &caller, site, size ? op_of(site) : MW_OP_REALLOC_TO_ZERO, old);
	addr = call_guarded(thread, site->original, a0, a1, a2);
	if (MW_UNLIKELY(is_watched))
		thread->guard = MW_GUARD_RESIZED;
	if (!addr && size) {
		note_sized(thread, &caller, site, MW_OP_SIZED_RESTORE, old, 0);
		mw_log_alloc(&caller, op_of(site), old, size, true);
	} else {
		note_result(thread, caller, site, addr, size);
	}
	return addr;
}

/* For sampling, where it takes the block and the size, and as a rule calls no other entry. */
MW_ENTRY(mw_enter_sampled_realloc)
{
	struct mw_agent_thread *thread = mw_thread_at_home(MW_LOAD(mw_control.shared, RELAXED));

	if (MW_LIKELY(thread && !thread->guard && a0 && !mw_sample_may_hold(a0) &&
		      mw_sample_skips(thread, MW_STREAM_HEAP, a1)))
		return mw_call(site->original, a0, a1, a2);
	return mw_enter_realloc(a0, a1, a2, sp, site, fp);
}

/* Takes the block first. */
MW_ENTRY(mw_enter_free)
{
	struct mw_agent_thread *thread = NULL;

	if (!a0 || !(thread = mw_logging_thread(sp)))
		return mw_call(site->original, a0, a1, a2);
	mw_log_free(thread, MW_CALLER().pc, sp, op_of(site), a0);
	return call_guarded(thread, site->original, a0, a1, a2);
}

MW_ENTRY(mw_enter_sized_free)
{
	struct mw_agent_thread *thread = NULL;

	if (!a0 || !(thread = mw_logging_thread(sp)))
		return mw_call(site->original, a0, a1, a2);
	note_release(thread, &MW_CALLER(), site, op_of(site), a0);
	return call_guarded(thread, site->original, a0, a1, a2);
}

/* Going unguarded, an inner call is asked the same question and gives the same answer. */
MW_ENTRY(mw_enter_sampled_free)
{
	if (MW_LIKELY(!mw_sample_may_hold(a0)))
		return mw_call(site->original, a0, a1, a2);
	return mw_enter_free(a0, a1, a2, sp, site, fp);
}

/*
 * For mw_enter_new, which passes the caller's own pc, and jumps to the original if this
 * returns 0: an exception must not meet a frame of the agent's.
 */
uint64_t mw_try_new(uint64_t size, uint64_t alignment, uint64_t pc, uint64_t sp,
		    const struct mw_hook_site *site, uint64_t fp);
uint64_t mw_try_new(uint64_t size, uint64_t alignment, uint64_t pc, uint64_t sp,
		    const struct mw_hook_site *site, uint64_t fp)
{
	const struct mw_heap_hook *hook = mw_hook_of(site);
	struct mw_agent_thread *thread = mw_logging_thread(sp);
	uint64_t addr = 0;

	if (!thread)
		return 0;
	if (hook->alignment == MW_NO_ARGUMENT)
		addr = call_guarded(thread, hook->substitute, size, 0, 0);
	else
		addr = call_guarded(thread, hook->substitute, alignment, size, 0);
	note_result(thread, (struct mw_caller){ pc, sp, fp }, site, addr, size);
	return addr;
}

/*
 * What hooks are built from. This code runs inside the target, on any thread and in any signal
 * handler. It has no library, no thread-local storage, no floating point, and no variable but
 * mw_control; it leaves errno alone.
 */
#ifndef MW_AGENT_AGENT_H
#define MW_AGENT_AGENT_H

#include <linux/errno.h>
#include <linux/futex.h>

#include "agent/shared.h"
#include "arch/cpu.h"

#define MW_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MW_INLINE static inline __attribute__((always_inline))
#define MW_MIN_PAGE_BYTES UINT64_C(4096) /* No page is smaller. */

/* The kernel's struct __kernel_timespec, which older headers lack. */
struct mw_timespec {
	int64_t tv_sec, tv_nsec;
};

#pragma GCC visibility push(hidden)

extern struct mw_control mw_control;

/* The caller of a hooked function, as it will be once that has returned. */
struct mw_caller {
	uint64_t pc, sp, fp;
};

/* An entry of the style MW_HOOK_ARGUMENTS. */
#define MW_ARGUMENTS uint64_t a0, uint64_t a1, uint64_t a2
#define MW_ENTRY(name)                                                                             \
	__attribute__((noinline)) uint64_t name(MW_ARGUMENTS, uint64_t sp,                         \
						const struct mw_hook_site *site, uint64_t fp);     \
	uint64_t name(MW_ARGUMENTS, uint64_t sp, const struct mw_hook_site *site, uint64_t fp)
#define MW_CALLER()                                                                                \
	((struct mw_caller){ mw_cpu_unsigned_return((uintptr_t)__builtin_return_address(0)), sp,   \
			     fp })

MW_INLINE uint64_t mw_call(uint64_t function, MW_ARGUMENTS)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return ((uint64_t(*)(MW_ARGUMENTS))function)(a0, a1, a2);
}

MW_INLINE uint64_t mw_hash_step(uint64_t hash, uint64_t value)
{
	return ((hash << 27 | hash >> 37) ^ value) * MW_SPREAD;
}

struct mw_agent_thread *mw_thread_find(struct mw_shared_memory *shared);

/* Whether so much of it, from its start, is there in the target. */
MW_INLINE bool mw_is_mapped(const struct mw_shared_memory *shared, uint64_t len_bytes)
{
	return len_bytes <= MW_FIRST_BYTES || len_bytes <= MW_LOAD(shared->mapped_bytes, ACQUIRE);
}

/* Tries to make that so. key is the calling thread's. */
bool mw_grow(struct mw_shared_memory *shared, uint64_t key, uint64_t len_bytes);

/* The same, for what would ask at every call: it tries only until the first failure. */
MW_INLINE bool mw_grow_if_able(struct mw_shared_memory *shared, uint64_t key, uint64_t len_bytes)
{
	return mw_is_mapped(shared, len_bytes) ||
	       (!MW_LOAD(shared->growth_error, RELAXED) && mw_grow(shared, key, len_bytes));
}

/* Asks the kernel, by the syscall that sandboxes are least likely to forbid. */
static inline bool mw_is_readable(uint64_t addr)
{
	struct mw_timespec at_once = { 0 };
	long result = mw_cpu_syscall(__NR_futex, addr, FUTEX_WAIT_PRIVATE, (uint32_t)MW_SPREAD,
				     (uintptr_t)&at_once);

	return result == -EAGAIN || result == -ETIMEDOUT || result == -EINTR;
}

/* The calling thread, if it is in the first entry that is tried. */
MW_INLINE struct mw_agent_thread *mw_thread_at_home(struct mw_shared_memory *shared)
{
	if (MW_UNLIKELY(!shared || !mw_control.has_tls))
		return NULL;

	uint64_t key = mw_cpu_thread_pointer();
	struct mw_agent_thread *thread = &shared->threads[mw_thread_home(key, MW_THREAD_BITS)];

	return MW_LIKELY(key && MW_LOAD(thread->key, RELAXED) == key) ? thread : NULL;
}

/*
 * The calling thread; NULL if the agent is off. The memory stays mapped for good, but the tracer
 * may change hands during a call of the program's: after one, ask again before logging.
 */
MW_INLINE struct mw_agent_thread *mw_thread_self(void)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	struct mw_agent_thread *thread = mw_thread_at_home(shared);

	return MW_LIKELY(thread) || !shared ? thread : mw_thread_find(shared);
}

/* Counts an allocation towards the next sample, unless it would reach that. */
MW_INLINE bool mw_sample_skips(struct mw_agent_thread *thread, enum mw_stream stream,
			       uint64_t size_bytes)
{
	if (size_bytes >= (uint64_t)thread->until_sample[stream])
		return false;
	thread->until_sample[stream] -= (int64_t)size_bytes;
	return true;
}

/* The bytes up to the next sample. */
int64_t mw_sample_gap(struct mw_agent_thread *thread);

bool mw_sample_draw(struct mw_agent_thread *thread, enum mw_stream stream, uint64_t size_bytes);

/* Whether to log an allocation. Ask once for each; if it then succeeds, mark its block. */
MW_INLINE bool mw_sample_takes(struct mw_agent_thread *thread, enum mw_stream stream,
			       uint64_t size_bytes)
{
	return !mw_control.sample_bytes || (!mw_sample_skips(thread, stream, size_bytes) &&
					    mw_sample_draw(thread, stream, size_bytes));
}

/* Does nothing unless sampling. */
void mw_sample_mark(uint64_t addr);

/* Whether to log a release. */
MW_INLINE bool mw_sample_may_hold(uint64_t addr)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);

	if (MW_UNLIKELY(!mw_control.sample_bytes || !shared))
		return !mw_control.sample_bytes;
	return MW_UNLIKELY(MW_LOAD(shared->marks[mw_mark_index(addr)], RELAXED));
}

/* The size of the caller's frame, up to its CFA; 0 if that is not known for sure. */
uint64_t mw_caller_frame_bytes(struct mw_agent_thread *thread, const struct mw_caller *caller);

#pragma GCC visibility pop

#endif

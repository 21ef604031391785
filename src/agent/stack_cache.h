/*
 * Whole stacks that a busy thread has had, found again without unwinding. From the same pc and
 * stack pointer, a stack is the same if the words that an unwinding would read are. Where one of
 * them differs, its value picks the next stack to try.
 */
#ifndef MW_AGENT_STACK_CACHE_H
#define MW_AGENT_STACK_CACHE_H

#include "agent/agent.h"

#define MW_STACK_CACHE_TRIES 4

MW_INLINE uint64_t mw_peek(uint64_t addr)
{
	return *(const uint64_t *)addr; /* NOLINT(performance-no-int-to-ptr): its own memory. */
}

/*
 * The number, from 1, of the innermost check that fails; 0 if none does. Going outwards, it reads
 * no word that an unwinding would not. The loads do not depend on each other, so this is many times
 * faster than one.
 */
MW_INLINE uint32_t mw_checks_fail(const struct mw_check *checks, uint64_t base, uint32_t count)
{
#pragma GCC unroll 4
	for (const struct mw_check *check = checks + count; check > checks; check--)
		if (MW_UNLIKELY(mw_cpu_unsigned_return(mw_peek(base + check[-1].offset)) !=
				check[-1].value))
			return (uint32_t)(check - checks);
	return 0;
}

/* The entry that holds the caller's stack (then *found is set), or else the one that should. */
MW_INLINE struct mw_cached_stack *mw_stack_cache_find(struct mw_stack_cache *cache,
						      const struct mw_caller *caller, bool *found)
{
	uint64_t key = caller->sp ^ caller->pc << 16;

	for (int tries = 1;; tries++) {
		key *= MW_SPREAD;

		struct mw_cached_stack *entry = &cache->entries[key >> (64 - MW_STACK_CACHE_BITS)];
		const struct mw_check *checks = cache->checks + entry->first_check;

		if (entry->sp != caller->sp || entry->pc != caller->pc)
			return entry;

		bool other_fp = entry->needs_fp && entry->fp != caller->fp;
		uint32_t failed = other_fp ? 0 : mw_checks_fail(checks, caller->sp, entry->checks);

		*found = !other_fp && !failed;
		if (MW_LIKELY(*found) || tries == MW_STACK_CACHE_TRIES)
			return entry;
		key ^= other_fp ? caller->fp : mw_peek(caller->sp + checks[failed - 1].offset);
	}
}

static inline void mw_stack_cache_clear(struct mw_stack_cache *cache)
{
	for (uint32_t i = 0; cache->checks_used && i < 1 << MW_STACK_CACHE_BITS; i++)
		cache->entries[i].sp = 0;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	cache->checks_used = 0;
}

/* The entry takes the last stack. A signal handler may jump out of here at any point. */
static inline void mw_stack_cache_add(struct mw_stack_cache *cache, struct mw_cached_stack *entry,
				      const struct mw_last_stack *last,
				      const struct mw_kept_frame *frame)
{
	const uint32_t count = frame->checks;
	const uint64_t shift = last->stack_low - frame->sp;

	if (cache->checks_used + count >= MW_STACK_CACHE_CHECKS)
		mw_stack_cache_clear(cache);

	const uint32_t first = cache->checks_used;

	entry->sp = 0;
	cache->checks_used = first + count + !count;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	for (uint32_t i = 0; i < count; i++)
		cache->checks[first + i] =
			(struct mw_check){ last->checks[i].offset + shift, last->checks[i].value };
	entry->pc = frame->pc;
	entry->fp = frame->fp;
	entry->hash = frame->hash;
	entry->first_check = (uint16_t)first;
	entry->checks = (uint16_t)count;
	entry->needs_fp = frame->needs_fp;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	entry->sp = frame->sp;
}

#endif

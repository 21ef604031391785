/*
 * Whole stacks that a busy thread has had, found again without unwinding. From the same place and
 * stack pointer, a stack is the same if the words that an unwinding would read are. Where one of
 * them differs, its value picks the next stack to try.
 */
#ifndef MW_AGENT_MEMO_H
#define MW_AGENT_MEMO_H

#include "agent/agent.h"

#define MW_MEMO_TRIES 4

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
MW_INLINE struct mw_memo_entry *mw_memo_find(struct mw_memo *memo, const struct mw_caller *caller,
					     bool *found)
{
	uint64_t key = caller->sp ^ caller->pc << 16;

	for (int tries = 1;; tries++) {
		key *= MW_SPREAD;

		struct mw_memo_entry *entry = &memo->entries[key >> (64 - MW_MEMO_BITS)];
		const struct mw_check *checks = memo->checks + entry->first_check;

		if (entry->sp != caller->sp || entry->pc != caller->pc)
			return entry;

		bool other_fp = entry->needs_fp && entry->fp != caller->fp;
		uint32_t failed = other_fp ? 0 : mw_checks_fail(checks, caller->sp, entry->checks);

		*found = !other_fp && !failed;
		if (MW_LIKELY(*found) || tries == MW_MEMO_TRIES)
			return entry;
		key ^= other_fp ? caller->fp : mw_peek(caller->sp + checks[failed - 1].offset);
	}
}

static inline void mw_memo_clear(struct mw_memo *memo)
{
	for (uint32_t i = 0; memo->checks_used && i < 1 << MW_MEMO_BITS; i++)
		memo->entries[i].sp = 0;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	memo->checks_used = 0;
}

/* The entry takes the trail's stack. A signal handler may jump out of here at any point. */
static inline void mw_memo_add(struct mw_memo *memo, struct mw_memo_entry *entry,
			       const struct mw_trail *trail, const struct mw_kept_frame *frame)
{
	const uint32_t count = frame->checks;
	const uint64_t shift = trail->stack_low - frame->sp;

	if (memo->checks_used + count >= MW_MEMO_CHECKS)
		mw_memo_clear(memo);

	const uint32_t first = memo->checks_used;

	entry->sp = 0;
	memo->checks_used = first + count + !count;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	for (uint32_t i = 0; i < count; i++)
		memo->checks[first + i] = (struct mw_check){ trail->checks[i].offset + shift,
							     trail->checks[i].value };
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

/* Writing records. agent/shared.h has the protocol. */
#ifndef MW_AGENT_LANE_H
#define MW_AGENT_LANE_H

#include "agent/agent.h"

#define MW_PREFETCH_WORDS 64

#pragma GCC visibility push(hidden)

struct mw_lane *mw_lane_borrow(struct mw_shared *shared, struct mw_thread *thread, uint64_t sp);

/* These fail, and turn the agent off, when the tracer has gone. */
bool mw_lane_take_turn(struct mw_shared *shared, struct mw_lane *lane, uint64_t key);
bool mw_lane_wait(struct mw_shared *shared, struct mw_lane *lane, uint32_t room_words);

/* The slot that holds the caller's stack, or MW_NO_SLOT if the tracer has gone. */
#define MW_NO_SLOT UINT32_MAX
uint32_t mw_lane_stack(struct mw_shared *shared, struct mw_lane *lane,
		       const struct mw_caller *caller);

MW_INLINE void mw_lane_close(struct mw_lane *lane)
{
	MW_STORE(lane->busy, 0, RELEASE);
}

/* A lane for the records of one call, or NULL. sp is the caller's stack pointer. */
MW_INLINE struct mw_lane *mw_lane_open(struct mw_shared *shared, struct mw_thread *thread,
				       uint64_t sp)
{
	uint64_t lane_at = thread->lane_at;
	struct mw_lane *lane = (struct mw_lane *)((char *)shared + lane_at);

	/* Since the thread was looked up, the agent may have been turned off, or moved on. */
	if (MW_UNLIKELY((uintptr_t)thread - (uintptr_t)shared >= sizeof(*shared)))
		return NULL;
	if (MW_LIKELY(lane_at > MW_NO_LANE && !MW_LOAD(lane->busy, RELAXED)))
		MW_STORE(lane->busy, sp, RELAXED);
	else if (!(lane = mw_lane_borrow(shared, thread, sp)))
		return NULL;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (MW_UNLIKELY(MW_LOAD(shared->turn, RELAXED) != lane->turn) &&
	    !mw_lane_take_turn(shared, lane, MW_LOAD(thread->key, RELAXED))) {
		mw_lane_close(lane);
		return NULL;
	}
	return lane;
}

MW_INLINE bool mw_lane_reserve(struct mw_shared *shared, struct mw_lane *lane, uint32_t words)
{
	return MW_LIKELY(lane->limit - MW_LOAD(lane->head, RELAXED) >= words) ||
	       mw_lane_wait(shared, lane, words);
}

/* Of the record that is being written. */
MW_INLINE uint64_t *mw_lane_word(struct mw_shared *shared, struct mw_lane *lane, uint32_t index)
{
	return &shared->rings[lane->ring_at +
			      ((MW_LOAD(lane->head, RELAXED) + index) & lane->ring_mask)];
}

/* Completes a record of so many words, all but whose first two are in place. */
MW_INLINE void mw_lane_publish(struct mw_shared *shared, struct mw_lane *lane, uint64_t value,
			       uint64_t tag, uint32_t words)
{
	uint32_t head = MW_LOAD(lane->head, RELAXED);
	uint64_t *first = mw_lane_word(shared, lane, 0);

	/* The tracer's processor has the line that we come to next. */
	__builtin_prefetch(first + MW_PREFETCH_WORDS, 1);
	first[0] = value;
	first[1] = tag;
	MW_STORE(lane->head, head + words, RELEASE);
}

MW_INLINE bool mw_lane_put(struct mw_shared *shared, struct mw_lane *lane, uint64_t value,
			   uint64_t tag, const uint64_t *more, uint32_t more_count)
{
	uint32_t words = MW_RECORD_WORDS + (uint32_t)mw_even(more_count);

	if (!mw_lane_reserve(shared, lane, words))
		return false;

	uint64_t *ring = &shared->rings[lane->ring_at];
	const uint32_t mask = lane->ring_mask;
	const uint32_t at = MW_LOAD(lane->head, RELAXED) + MW_RECORD_WORDS;

	/* The analyzer takes a lane with no memo for a sign that shared is NULL. */
	for (uint32_t i = 0; i < more_count; i++)
		ring[(at + i) & mask] = more[i]; /* NOLINT(clang-analyzer-core.NullDereference) */
	mw_lane_publish(shared, lane, value, tag, words);
	return true;
}

#pragma GCC visibility pop

#endif

/* Writing records. agent/shared.h has the protocol. */
#ifndef MW_AGENT_RING_H
#define MW_AGENT_RING_H

#include "agent/agent.h"

#define MW_PREFETCH_WORDS 64

#pragma GCC visibility push(hidden)

struct mw_thread_ring *mw_ring_borrow(struct mw_shared_memory *shared,
				      struct mw_agent_thread *thread, uint64_t sp);

void mw_sleep_on(uint32_t *word, uint32_t value, long time_ns);

/* These fail, and turn the agent off, when the tracer has gone. */
bool mw_tracer_lives(struct mw_shared_memory *shared);
bool mw_ring_take_sequence(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
			   uint64_t key);
bool mw_ring_wait(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
		  uint32_t room_words);

/* The slot that holds the caller's stack, or MW_NO_SLOT if the tracer has gone. */
#define MW_NO_SLOT UINT32_MAX
uint32_t mw_ring_stack(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
		       const struct mw_caller *caller);

MW_INLINE void mw_ring_close(struct mw_thread_ring *ring)
{
	MW_STORE(ring->busy, 0, RELEASE);
}

MW_INLINE bool mw_is_thread_of(const struct mw_shared_memory *shared,
			       const struct mw_agent_thread *thread)
{
	const uintptr_t at = (uintptr_t)thread - (uintptr_t)shared;

	return MW_LIKELY(at < MW_FIRST_BYTES) ||
	       at - offsetof(struct mw_shared_memory, more_threads) < sizeof(shared->more_threads);
}

/* A ring for the records of one call, or NULL. sp is the caller's stack pointer. */
MW_INLINE struct mw_thread_ring *mw_ring_open(struct mw_shared_memory *shared,
					      struct mw_agent_thread *thread, uint64_t sp)
{
	uint64_t ring_at = thread->ring_at;
	struct mw_thread_ring *ring = (struct mw_thread_ring *)((char *)shared + ring_at);

	/* Since the thread was looked up, the agent may have been turned off, or moved on. */
	if (MW_UNLIKELY(!mw_is_thread_of(shared, thread)))
		return NULL;
	if (MW_LIKELY(ring_at > MW_NO_RING && !MW_LOAD(ring->busy, RELAXED)))
		MW_STORE(ring->busy, sp, RELAXED);
	else if (!(ring = mw_ring_borrow(shared, thread, sp)))
		return NULL;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (MW_UNLIKELY(MW_LOAD(shared->sequence, RELAXED) != ring->sequence) &&
	    !mw_ring_take_sequence(shared, ring, MW_LOAD(thread->key, RELAXED))) {
		mw_ring_close(ring);
		return NULL;
	}
	return ring;
}

/* The same, with room for so many words, if that takes no call. The thread is at home. */
MW_INLINE struct mw_thread_ring *mw_ring_open_at_once(struct mw_shared_memory *shared,
						      const struct mw_agent_thread *thread,
						      uint64_t sp, uint32_t words)
{
	const uint64_t ring_at = thread->ring_at;
	struct mw_thread_ring *ring = (struct mw_thread_ring *)((char *)shared + ring_at);

	if (MW_UNLIKELY(ring_at <= MW_NO_RING || MW_LOAD(ring->busy, RELAXED)))
		return NULL;
	MW_STORE(ring->busy, sp, RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (MW_LIKELY(MW_LOAD(shared->sequence, RELAXED) == ring->sequence &&
		      ring->limit - MW_LOAD(ring->head, RELAXED) >= words))
		return ring;
	mw_ring_close(ring);
	return NULL;
}

MW_INLINE bool mw_ring_reserve(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
			       uint32_t words)
{
	return MW_LIKELY(ring->limit - MW_LOAD(ring->head, RELAXED) >= words) ||
	       mw_ring_wait(shared, ring, words);
}

/* Of the record that is being written. */
MW_INLINE uint64_t *mw_ring_word(struct mw_thread_ring *ring, uint32_t index)
{
	return &mw_words_of_ring(ring)[(MW_LOAD(ring->head, RELAXED) + index) & ring->mask];
}

/* Completes a record of so many words, all but whose first two are in place. */
MW_INLINE void mw_ring_publish(struct mw_thread_ring *ring, uint64_t value, uint64_t tag,
			       uint32_t words)
{
	uint32_t head = MW_LOAD(ring->head, RELAXED);
	uint64_t *first = mw_ring_word(ring, 0);

	/* The tracer's processor has the line that we come to next. */
	__builtin_prefetch(first + MW_PREFETCH_WORDS, 1);
	first[0] = value;
	first[1] = tag;
	MW_STORE(ring->head, head + words, RELEASE);
}

MW_INLINE bool mw_ring_put(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
			   uint64_t value, uint64_t tag, const uint64_t *more, uint32_t more_count)
{
	uint32_t words = MW_RECORD_WORDS + (uint32_t)mw_even(more_count);

	if (!mw_ring_reserve(shared, ring, words))
		return false;
	for (uint32_t i = 0; i < more_count; i++)
		*mw_ring_word(ring, MW_RECORD_WORDS + i) = more[i];
	mw_ring_publish(ring, value, tag, words);
	return true;
}

#pragma GCC visibility pop

#endif

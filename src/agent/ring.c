/* Getting a ring, and waiting for the tracer. */
#include "agent/ring.h"

#include <linux/futex.h>
#include <linux/signal.h>

#define SLEEP_NS 10000000     /* Between looks at whether the tracer lives. */
#define SPARE_SLEEP_NS 50000L /* Longer at each try: thousands may be waiting. */
#define STRIDE_WORDS 4096     /* A writer looks this often whether the window has narrowed. */
#define BUSY_SHARE 4
#define PAGE_WORDS (uint32_t)(MW_MIN_PAGE_BYTES / sizeof(uint64_t))
#define SPARE_TRIES 500
#define SAME_STACK_BYTES (16 << 10) /* No stack is smaller. */

/*
 * On a busy processor the scheduler chooses anew only at a tick or a waking. If paced threads slept
 * through their turns, the tracer and a starting child would wait for a tick at stop after stop.
 */
#define PACED_SLEEP_NS 2000000

void mw_sleep_on(uint32_t *word, uint32_t value, long time_ns)
{
	struct mw_timespec timeout = { .tv_nsec = time_ns };

	mw_cpu_syscall(__NR_futex, (uintptr_t)word, FUTEX_WAIT, value, (uintptr_t)&timeout);
}

bool mw_tracer_lives(struct mw_shared_memory *shared)
{
	if (MW_LOAD(shared->tracer, RELAXED) & FUTEX_TID_MASK)
		return true;
	/* Another tracer may have come since. */
	__atomic_compare_exchange_n(&mw_control.shared, &shared, NULL, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	return false;
}

static bool claim(uint64_t *word, uint64_t value)
{
	uint64_t vacant = 0;

	return !MW_LOAD(*word, RELAXED) &&
	       __atomic_compare_exchange_n(word, &vacant, value, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static void raise_to(uint32_t *count, uint32_t least)
{
	uint32_t seen = MW_LOAD(*count, RELAXED);

	while (seen < least && !__atomic_compare_exchange_n(count, &seen, least, false,
							    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		continue;
}

/* Resets what its last user left behind, except the slots of the stacks that were sent. */
static struct mw_thread_ring *renew(struct mw_thread_ring *ring)
{
	ring->sequence = 0;
	ring->last.stack_low = ring->last.stack_high = ring->last.root = 0;
	ring->last.count = ring->last.sent_count = 0;
	return ring;
}

static uint64_t end_of_ring(uint32_t index)
{
	return mw_ring_offset(index) + (index < MW_WIDE_RINGS ? sizeof(struct mw_wide_ring)
							      : sizeof(struct mw_narrow_ring));
}

static struct mw_thread_ring *claim_own(struct mw_shared_memory *shared,
					struct mw_agent_thread *thread, uint64_t sp)
{
	const uint64_t key = MW_LOAD(thread->key, RELAXED);

	for (uint32_t i = 0; i < MW_OWN_RINGS && mw_grow(shared, key, end_of_ring(i)); i++) {
		struct mw_thread_ring *ring = mw_ring_at(shared, i);

		if (claim(&ring->owner, key)) {
			MW_STORE(ring->busy, sp, RELAXED);
			raise_to(&shared->rings_used, i + 1);
			ring->mask = mw_ring_words(i) - 1;
			thread->ring_at = mw_ring_offset(i);
			return renew(ring);
		}
	}
	/* Unless this is a signal handler, and the call under it is about to get one. */
	if (MW_LOAD(shared->grower, RELAXED) != key)
		thread->ring_at = MW_NO_RING;
	return NULL;
}

static bool may_be_on_signal_stack(const struct mw_shared_memory *shared)
{
	stack_t now = { 0 };

	if (MW_LOAD(shared->may_not_ask_stack, RELAXED))
		return true;
	mw_cpu_syscall(__NR_sigaltstack, 0, (uintptr_t)&now, 0, 0);
	return now.ss_flags & SS_ONSTACK;
}

/* A signal handler has jumped out of the call that used it, if we stand no deeper than that. */
static bool take_back(const struct mw_shared_memory *shared, struct mw_thread_ring *ring,
		      uint64_t sp)
{
	uint64_t busy = MW_LOAD(ring->busy, RELAXED);

	if (sp - busy >= SAME_STACK_BYTES || (busy != sp && may_be_on_signal_stack(shared)))
		return false;
	return __atomic_compare_exchange_n(&ring->busy, &busy, sp, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static struct mw_thread_ring *find_spare(struct mw_shared_memory *shared, uint64_t key, uint64_t sp)
{
	for (uint32_t i = MW_OWN_RINGS;
	     i < MW_RINGS && mw_grow_if_able(shared, key, end_of_ring(i)); i++) {
		struct mw_thread_ring *ring = mw_ring_at(shared, i);

		if (claim(&ring->busy, sp) ||
		    (MW_LOAD(ring->owner, RELAXED) == key && take_back(shared, ring, sp))) {
			MW_STORE(ring->owner, key, RELAXED);
			raise_to(&shared->spares_used, i - MW_OWN_RINGS + 1);
			ring->mask = mw_ring_words(i) - 1;
			return renew(ring);
		}
	}
	return NULL;
}

/* Those who hold the spares may never come back, so after one wait in vain there are no more. */
static struct mw_thread_ring *borrow_spare(struct mw_shared_memory *shared, uint64_t key,
					   uint64_t sp)
{
	for (uint32_t tries = 0; tries < SPARE_TRIES && mw_tracer_lives(shared); tries++) {
		struct mw_thread_ring *ring = find_spare(shared, key, sp);
		uint32_t idle = 0;

		if (ring)
			return ring;
		if (MW_LOAD(shared->lost, RELAXED))
			break;
		mw_sleep_on(&idle, 0, SPARE_SLEEP_NS * (tries + 1));
	}
	__atomic_fetch_add(&shared->lost, 1, __ATOMIC_RELAXED);
	return NULL;
}

struct mw_thread_ring *mw_ring_borrow(struct mw_shared_memory *shared,
				      struct mw_agent_thread *thread, uint64_t sp)
{
	uint64_t ring_at = thread->ring_at;
	struct mw_thread_ring *own = (struct mw_thread_ring *)((char *)shared + ring_at);

	if (!ring_at && (own = claim_own(shared, thread, sp)))
		return own;
	if (ring_at > MW_NO_RING && take_back(shared, own, sp))
		return renew(own);
	return borrow_spare(shared, MW_LOAD(thread->key, RELAXED), sp);
}

bool mw_ring_take_sequence(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
			   uint64_t key)
{
	uint64_t sequence = 0;

	if (!mw_tracer_lives(shared) || !mw_ring_reserve(shared, ring, MW_RECORD_WORDS))
		return false;
	sequence = __atomic_add_fetch(&shared->sequence, 1, __ATOMIC_SEQ_CST);
	mw_ring_publish(ring, key, mw_tag(MW_RECORD_SEQUENCE, 0, sequence), MW_RECORD_WORDS);
	ring->sequence = sequence;
	return true;
}

static uint32_t window_of(const struct mw_shared_memory *shared, const struct mw_thread_ring *ring,
			  uint32_t room_words)
{
	const uint32_t window_words = MW_LOAD(shared->window_words, RELAXED);

	return window_words >= room_words && window_words <= ring->mask ? window_words
									: ring->mask + 1;
}

/*
 * A paced thread that has come so far will soon go round its whole ring. Were the pages to come one
 * by one, each child that starts meanwhile would make a new peak, which the tracer has to measure.
 */
static void touch_rest_of_ring(struct mw_thread_ring *ring)
{
	const volatile uint64_t *words = mw_words_of_ring(ring);
	const uint32_t head = MW_LOAD(ring->head, RELAXED);

	if (head < ring->mask / BUSY_SHARE)
		return;
	for (uint32_t at = head; at <= ring->mask; at += PAGE_WORDS)
		(void)words[at];
}

bool mw_ring_wait(struct mw_shared_memory *shared, struct mw_thread_ring *ring, uint32_t room_words)
{
	/* A drain that is under way or due frees some room, but a request should not wait for it.
	 */
	const bool is_due =
		MW_LOAD(shared->draining, RELAXED) || MW_LOAD(shared->window_words, RELAXED);
	bool woken = !mw_control.can_wake || (is_due && room_words <= ring->mask);

	while (mw_tracer_lives(shared)) {
		uint32_t tail = MW_LOAD(ring->tail, ACQUIRE);
		uint32_t usable_words = window_of(shared, ring, room_words);
		uint32_t needed_words = MW_LOAD(ring->head, RELAXED) - tail + room_words;

		if (needed_words <= usable_words) {
			ring->limit = tail + (usable_words - needed_words > STRIDE_WORDS
						      ? needed_words + STRIDE_WORDS
						      : usable_words);
			return true;
		}
		if (usable_words <= ring->mask)
			touch_rest_of_ring(ring);
		if (woken) {
			MW_STORE(ring->waiting, 1, SEQ_CST);
			mw_sleep_on(&ring->tail, tail,
				    usable_words <= ring->mask ? PACED_SLEEP_NS : SLEEP_NS);
		} else {
			mw_cpu_syscall(__NR_munmap, 0, 0, 0, 0);
		}
		woken = true;
	}
	return false;
}

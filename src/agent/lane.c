/* Getting a lane, and waiting for the tracer. */
#include "agent/lane.h"

#include <linux/futex.h>
#include <linux/signal.h>
#include <linux/time_types.h>

#define NAP_NS 10000000 /* Between looks at whether the tracer lives. */
#define SPARE_NAP_NS 50000
#define SPARE_TRIES 30000
#define SAME_STACK_BYTES (16 << 10) /* No stack is smaller. */

static void nap(uint32_t *word, uint32_t value, long time_ns)
{
	struct __kernel_timespec timeout = { .tv_nsec = time_ns };

	mw_cpu_syscall(__NR_futex, (uintptr_t)word, FUTEX_WAIT, value, (uintptr_t)&timeout);
}

static bool tracer_lives(struct mw_shared *shared)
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

/* Whatever its last user left behind, but the stacks that it has told of. */
static struct mw_lane *renew(struct mw_shared *shared, struct mw_lane *lane)
{
	uint32_t index = (uint32_t)(lane - shared->lanes);

	lane->ring_at = mw_ring_start(index);
	lane->ring_mask = mw_ring_words(index) - 1;
	lane->turn = 0;
	lane->trail.stack_low = lane->trail.stack_high = lane->trail.root = 0;
	lane->trail.count = lane->trail.told_count = 0;
	return lane;
}

static struct mw_lane *adopt(struct mw_shared *shared, struct mw_thread *thread, uint64_t sp)
{
	for (uint32_t i = 0; i < MW_OWN_LANES; i++) {
		struct mw_lane *lane = &shared->lanes[i];

		if (claim(&lane->owner, MW_LOAD(thread->key, RELAXED))) {
			MW_STORE(lane->busy, sp, RELAXED);
			raise_to(&shared->lanes_used, i + 1);
			thread->lane_at = (uint64_t)((char *)lane - (char *)shared);
			return renew(shared, lane);
		}
	}
	thread->lane_at = MW_NO_LANE;
	return NULL;
}

static bool is_on_signal_stack(void)
{
	stack_t now = { 0 };

	mw_cpu_syscall(__NR_sigaltstack, 0, (uintptr_t)&now, 0, 0);
	return now.ss_flags & SS_ONSTACK;
}

/* A signal handler has jumped out of the call that used it, if we stand no deeper than that. */
static bool take_back(struct mw_lane *lane, uint64_t sp)
{
	uint64_t busy = MW_LOAD(lane->busy, RELAXED);

	if (sp - busy >= SAME_STACK_BYTES || (busy != sp && is_on_signal_stack()))
		return false;
	return __atomic_compare_exchange_n(&lane->busy, &busy, sp, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static struct mw_lane *find_spare(struct mw_shared *shared, uint64_t key, uint64_t sp)
{
	for (uint32_t i = 0; i < MW_SPARE_LANES; i++) {
		struct mw_lane *lane = &shared->lanes[MW_OWN_LANES + i];

		if (claim(&lane->busy, sp) ||
		    (MW_LOAD(lane->owner, RELAXED) == key && take_back(lane, sp))) {
			MW_STORE(lane->owner, key, RELAXED);
			raise_to(&shared->spares_used, i + 1);
			return renew(shared, lane);
		}
	}
	return NULL;
}

/* Those who hold the spares may never come back, so after one wait in vain there are no more. */
static struct mw_lane *borrow_spare(struct mw_shared *shared, uint64_t key, uint64_t sp)
{
	for (uint32_t tries = 0; tries < SPARE_TRIES && tracer_lives(shared); tries++) {
		struct mw_lane *lane = find_spare(shared, key, sp);
		uint32_t idle = 0;

		if (lane)
			return lane;
		if (MW_LOAD(shared->lost, RELAXED))
			break;
		nap(&idle, 0, SPARE_NAP_NS);
	}
	__atomic_fetch_add(&shared->lost, 1, __ATOMIC_RELAXED);
	return NULL;
}

struct mw_lane *mw_lane_borrow(struct mw_shared *shared, struct mw_thread *thread, uint64_t sp)
{
	uint64_t lane_at = thread->lane_at;
	struct mw_lane *own = (struct mw_lane *)((char *)shared + lane_at);

	if (!lane_at && (own = adopt(shared, thread, sp)))
		return own;
	if (lane_at > MW_NO_LANE && take_back(own, sp))
		return renew(shared, own);
	return borrow_spare(shared, MW_LOAD(thread->key, RELAXED), sp);
}

bool mw_lane_take_turn(struct mw_shared *shared, struct mw_lane *lane, uint64_t key)
{
	uint64_t turn = 0;

	if (!tracer_lives(shared) || !mw_lane_reserve(shared, lane, MW_RECORD_WORDS))
		return false;
	turn = __atomic_add_fetch(&shared->turn, 1, __ATOMIC_SEQ_CST);
	mw_lane_publish(shared, lane, key, mw_tag(MW_RECORD_TURN, 0, turn), MW_RECORD_WORDS);
	lane->turn = turn;
	return true;
}

bool mw_lane_wait(struct mw_shared *shared, struct mw_lane *lane, uint32_t room_words)
{
	bool rung = !mw_control.can_ring || MW_LOAD(shared->draining, RELAXED);

	while (tracer_lives(shared)) {
		uint32_t tail = MW_LOAD(lane->tail, ACQUIRE);

		lane->limit = tail + lane->ring_mask + 1;
		if (lane->limit - MW_LOAD(lane->head, RELAXED) >= room_words)
			return true;
		if (rung) {
			MW_STORE(lane->waiting, 1, SEQ_CST);
			nap(&lane->tail, tail, NAP_NS);
		} else {
			mw_cpu_syscall(__NR_munmap, 0, 0, 0, 0);
		}
		rung = true;
	}
	return false;
}

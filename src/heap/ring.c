#include "heap/ring.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "util/alloc.h"

#define CALLER_BITS 8
#define MAX_HASHES (1 << 20)
#define PARTS 4 /* A writer gets its ring back in so many parts. */

/* Our own copy of all that we need to know of a lane. */
struct lane {
	struct mw_lane *shared;
	const uint64_t *words;
	uint32_t mask;
	uint32_t at, head, released;
	uint64_t turn;
	int32_t tid;
	uint32_t depth;
	uint64_t returns[MW_KEPT_FRAMES]; /* The last stack; its outermost frame is last. */
	mw_stack_id slots[MW_SLOT_ASKED + 1];
};

struct caller {
	uint64_t pc;
	mw_stack_id stack;
	uint32_t flags;
};

struct mw_ring {
	struct mw_shared *shared;
	struct mw_ring_reader *reader;
	struct mw_drained state;
	struct mw_event event; /* Reused: only the fields that heap events have are ever set. */
	struct mw_event named; /* The same for named allocators. */
	struct mw_map stacks;  /* By hash. */
	struct mw_map callers; /* By return address: flags and stack. */
	struct caller recent[1 << CALLER_BITS];
	struct lane *lanes[MW_LANES];
};

struct mw_ring *mw_ring_new(struct mw_shared *shared, struct mw_ring_reader *reader)
{
	struct mw_ring *ring = mw_alloc(1, sizeof(*ring));

	ring->shared = shared;
	ring->reader = reader;
	ring->event.metric = MW_HEAP;
	ring->named.metric = MW_CUSTOM;
	ring->named.op = MW_OP_NAMED;
	return ring;
}

void mw_ring_free(struct mw_ring *ring)
{
	if (!ring)
		return;
	for (size_t i = 0; i < MW_LANES; i++)
		free(ring->lanes[i]);
	mw_map_clear(&ring->stacks);
	mw_map_clear(&ring->callers);
	free(ring);
}

void mw_ring_forget_callers(struct mw_ring *ring)
{
	mw_map_clear(&ring->callers);
	memset(ring->recent, 0, sizeof(ring->recent));
}

void mw_ring_forget_stacks(struct mw_ring *ring)
{
	mw_map_clear(&ring->stacks);
	__atomic_fetch_add(&ring->shared->generation, 1, __ATOMIC_RELEASE);
}

static uint64_t word(const struct lane *lane, uint32_t index)
{
	return MW_LOAD(lane->words[(lane->at + index) & lane->mask], RELAXED);
}

static unsigned kind_of(uint64_t tag)
{
	return tag & ((1 << MW_TAG_OP_SHIFT) - 1);
}

static uint8_t op_of(uint64_t tag)
{
	return (uint8_t)tag >> MW_TAG_OP_SHIFT;
}

static uint16_t slot_of(uint64_t tag)
{
	return (uint16_t)(tag >> MW_TAG_REST_SHIFT);
}

static bool has_more(const struct lane *lane, uint64_t count)
{
	return MW_RECORD_WORDS + mw_even(count) <= lane->head - lane->at;
}

static struct mw_map_slot *remember(struct mw_map *map, uint64_t key)
{
	if (map->count >= MAX_HASHES)
		mw_map_clear(map);
	return mw_map_put(map, key);
}

static __attribute__((noinline)) struct caller look_up_caller(struct mw_ring *ring, uint64_t pc)
{
	struct mw_ring_reader *reader = ring->reader;
	struct mw_map_slot *known = mw_map_find(&ring->callers, pc);

	if (!known) {
		uint64_t flags = reader->frees_again(reader, pc) ? MW_F_PARTIAL : 0;

		known = remember(&ring->callers, pc);
		known->number = flags << 32 | reader->intern(reader, &pc, 1);
	}
	return (struct caller){ pc, (mw_stack_id)known->number, (uint32_t)(known->number >> 32) };
}

static const struct caller *find_caller(struct mw_ring *ring, uint64_t pc)
{
	struct caller *caller = &ring->recent[pc * MW_SPREAD >> (64 - CALLER_BITS)];

	if (caller->pc != pc)
		*caller = look_up_caller(ring, pc);
	return caller;
}

static bool is_heap_op(uint8_t op)
{
	return op >= MW_OP_MALLOC && op <= MW_OP_DELETE;
}

static void put(struct mw_ring *ring, uint8_t kind, uint8_t op, uint64_t addr, uint64_t size)
{
	ring->event.kind = kind;
	ring->event.op = op;
	ring->event.block.addr = addr;
	ring->event.block.size_bytes = size;
	mw_calls_put(ring->reader->heap, &ring->event);
}

/* Each of these takes one kind of record, and returns its length in words, or 0 if it is bad. */

static uint32_t take_alloc(struct mw_ring *ring, const struct lane *lane, uint64_t addr,
			   uint64_t tag)
{
	if (slot_of(tag) > MW_SLOT_ASKED || !is_heap_op(op_of(tag)))
		return 0;
	ring->event.flags = 0;
	ring->event.stack = lane->slots[slot_of(tag)];
	put(ring, MW_EV_ALLOC, op_of(tag), addr, tag >> MW_TAG_HIGH_SHIFT);
	return MW_RECORD_WORDS;
}

static uint32_t take_free(struct mw_ring *ring, uint64_t addr, uint64_t tag)
{
	const struct caller *caller = find_caller(ring, tag >> MW_TAG_REST_SHIFT);
	uint8_t op = op_of(tag);

	ring->event.flags = caller->flags;
	ring->event.stack = caller->stack;
	if (!is_heap_op(op)) {
		if (op != MW_OP_REALLOC_AWAY)
			return 0;
		op = MW_OP_REALLOC;
		ring->event.flags |= MW_F_GONE;
	}
	put(ring, MW_EV_FREE, op, addr, 0);
	return MW_RECORD_WORDS;
}

static uint32_t take_odd_alloc(struct mw_ring *ring, const struct lane *lane, uint64_t addr,
			       uint64_t tag)
{
	if (slot_of(tag) > MW_SLOT_ASKED || !is_heap_op(op_of(tag)) || !has_more(lane, 1))
		return 0;
	ring->event.flags = tag >> MW_TAG_HIGH_SHIFT ? MW_F_FAILED : 0;
	ring->event.stack = lane->slots[slot_of(tag)];
	put(ring, MW_EV_ALLOC, op_of(tag), addr, word(lane, MW_RECORD_WORDS));
	return MW_RECORD_WORDS + (uint32_t)mw_even(1);
}

static uint32_t take_stack(struct mw_ring *ring, struct lane *lane, uint64_t hash, uint64_t tag)
{
	uint64_t kept = tag >> MW_TAG_HIGH_SHIFT >> MW_TAG_KEPT_SHIFT;
	uint32_t count = (uint16_t)(tag >> MW_TAG_HIGH_SHIFT);
	struct mw_map_slot *known = mw_map_find(&ring->stacks, hash);

	if (slot_of(tag) >= MW_SLOT_ASKED || kept > lane->depth || kept + count > MW_KEPT_FRAMES ||
	    !has_more(lane, count))
		return 0;
	lane->depth = (uint32_t)kept;
	for (uint32_t i = 0; i < count; i++)
		lane->returns[MW_KEPT_FRAMES - ++lane->depth] = word(lane, MW_RECORD_WORDS + i);
	if (!known) {
		known = remember(&ring->stacks, hash);
		known->number = ring->reader->intern(
			ring->reader, lane->returns + MW_KEPT_FRAMES - lane->depth, lane->depth);
	}
	lane->slots[slot_of(tag)] = (mw_stack_id)known->number;
	return MW_RECORD_WORDS + (uint32_t)mw_even(count);
}

static uint32_t take_ask(struct mw_ring *ring, struct lane *lane, uint64_t pc, uint64_t tag)
{
	const uint64_t count = tag >> MW_TAG_HIGH_SHIFT;

	if (count > lane->mask / MW_COPY_SHARE || !has_more(lane, MW_ASK_WORDS + count))
		return 0;

	const uint32_t len = MW_RECORD_WORDS + (uint32_t)mw_even(MW_ASK_WORDS + count);
	MW_FREED uint64_t *copy = mw_resize(NULL, count + 1, sizeof(*copy));
	struct mw_ask ask = { .pc = pc,
			      .sp = word(lane, MW_RECORD_WORDS),
			      .fp = word(lane, MW_RECORD_WORDS + 1),
			      .stuck_pc = word(lane, MW_RECORD_WORDS + 2),
			      .copy = copy,
			      .copy_bytes = count * sizeof(*copy) };

	for (uint32_t i = 0; i < count; i++)
		copy[i] = word(lane, MW_RECORD_WORDS + MW_ASK_WORDS + i);
	ring->state.waited |= !count;
	ring->state.brisk |= count != 0; /* It goes on making copies until it has the rule. */
	/* If records follow one that waits, a signal handler has jumped away. */
	if (count || lane->at + len == lane->head)
		lane->slots[MW_SLOT_ASKED] = ring->reader->unwind(ring->reader, lane->tid, &ask);
	return len;
}

static uint32_t take_named(struct mw_ring *ring, const struct lane *lane, uint64_t pc, uint64_t tag)
{
	struct mw_event *event = &ring->named;
	uint64_t count = tag >> MW_TAG_HIGH_SHIFT;
	uint64_t words[MW_MAX_WORDS];

	if (slot_of(tag) > MW_SLOT_CALLER || count > MW_MAX_WORDS || !has_more(lane, count))
		return 0;
	for (uint32_t i = 0; i < count; i++)
		words[i] = word(lane, MW_RECORD_WORDS + i);
	event->tid = lane->tid;
	event->stack = slot_of(tag) == MW_SLOT_CALLER ? find_caller(ring, pc)->stack
						      : lane->slots[slot_of(tag)];
	ring->reader->named(ring->reader, event, words, (uint32_t)count);
	return MW_RECORD_WORDS + (uint32_t)mw_even(count);
}

static __attribute__((noinline)) uint32_t take_rare(struct mw_ring *ring, struct lane *lane,
						    uint64_t value, uint64_t tag)
{
	switch (kind_of(tag)) {
	case MW_RECORD_ODD_ALLOC:
		return take_odd_alloc(ring, lane, value, tag);
	case MW_RECORD_STACK:
		return take_stack(ring, lane, value, tag);
	case MW_RECORD_ASK:
		return take_ask(ring, lane, value, tag);
	default:
		return 0;
	}
}

static void release(struct mw_ring *ring, struct lane *lane)
{
	lane->released = lane->at;
	MW_STORE(lane->shared->tail, lane->at, SEQ_CST);
	if (MW_LOAD(lane->shared->waiting, SEQ_CST)) {
		MW_STORE(lane->shared->waiting, 0, SEQ_CST);
		syscall(SYS_futex, &lane->shared->tail, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
		ring->state.waited = true;
	}
}

static bool take_turn(struct mw_ring *ring, struct lane *lane, uint64_t key, uint64_t tag)
{
	if (tag >> MW_TAG_REST_SHIFT <= lane->turn)
		return false;
	lane->turn = tag >> MW_TAG_REST_SHIFT;
	lane->tid = ring->reader->thread(ring->reader, key);
	lane->at += MW_RECORD_WORDS;
	return true;
}

/* Takes the records of the lane's present turn, and the start of its next. */
static bool take_run(struct mw_ring *ring, struct lane *lane)
{
	const uint32_t part = (lane->mask + 1) / PARTS;

	ring->event.tid = lane->tid;
	while (lane->at != lane->head) {
		uint64_t value = word(lane, 0);
		uint64_t tag = word(lane, 1);
		uint32_t len = 0;

		if (kind_of(tag) == MW_RECORD_ALLOC)
			len = take_alloc(ring, lane, value, tag);
		else if (kind_of(tag) == MW_RECORD_FREE)
			len = take_free(ring, value, tag);
		else if (kind_of(tag) == MW_RECORD_NAMED)
			len = take_named(ring, lane, value, tag);
		else if (kind_of(tag) == MW_RECORD_TURN)
			return take_turn(ring, lane, value, tag);
		else
			len = take_rare(ring, lane, value, tag);
		if (!len)
			return false;
		lane->at += len;
		if (lane->at - lane->released >= part)
			release(ring, lane);
	}
	return true;
}

static struct lane *get_lane(struct mw_ring *ring, uint32_t index)
{
	if (!ring->lanes[index]) {
		struct lane *lane = mw_alloc(1, sizeof(*lane));

		lane->shared = &ring->shared->lanes[index];
		lane->words = &ring->shared->rings[mw_ring_start(index)];
		lane->mask = mw_ring_words(index) - 1;
		ring->lanes[index] = lane;
	}
	return ring->lanes[index];
}

static uint32_t own_lanes_used(const struct mw_shared *shared)
{
	uint32_t count = MW_LOAD(shared->lanes_used, SEQ_CST);

	return MW_MIN(count, MW_OWN_LANES);
}

/* Loads the heads, and lists the lanes that have records. */
static size_t find_pending(struct mw_ring *ring, struct lane **pending)
{
	uint32_t own = own_lanes_used(ring->shared);
	uint32_t spares = MW_LOAD(ring->shared->spares_used, SEQ_CST);
	size_t count = 0;

	for (uint32_t i = 0; i < own + MW_MIN(spares, MW_SPARE_LANES); i++) {
		struct lane *lane = get_lane(ring, i < own ? i : i - own + MW_OWN_LANES);
		uint32_t head = MW_LOAD(lane->shared->head, ACQUIRE);
		uint32_t words = head - lane->at;

		if (!words)
			continue;
		if (words > lane->mask + 1 || words % MW_RECORD_WORDS) {
			ring->state.corrupt = true;
			return 0;
		}
		ring->state.many |= words > lane->mask / PARTS;
		ring->state.brisk |= words > lane->mask / PARTS / PARTS;
		lane->head = head;
		pending[count++] = lane;
	}
	return count;
}

static void merge(struct mw_ring *ring, struct lane **pending, size_t count, uint64_t last_turn)
{
	while (count && !ring->state.corrupt) {
		size_t first = 0;

		for (size_t i = 1; i < count; i++)
			if (pending[i]->turn < pending[first]->turn)
				first = i;

		struct lane *lane = pending[first];

		if (lane->turn <= last_turn && !take_run(ring, lane))
			ring->state.corrupt = true;
		if (lane->turn > last_turn || lane->at == lane->head) {
			release(ring, lane);
			pending[first] = pending[--count];
		}
	}
}

struct mw_drained mw_ring_drain(struct mw_ring *ring, int32_t pid)
{
	struct lane *pending[MW_LANES];

	ring->state = (struct mw_drained){ .corrupt = ring->state.corrupt };
	if (ring->state.corrupt || !find_pending(ring, pending))
		return ring->state;

	uint64_t last_turn = __atomic_fetch_add(&ring->shared->turn, 1, __ATOMIC_SEQ_CST);

	ring->state.any = true;
	ring->event.pid = ring->named.pid = pid;
	ring->event.time_ns = ring->named.time_ns = ring->reader->heap->feed->now_ns;
	MW_STORE(ring->shared->draining, true, RELAXED);
	merge(ring, pending, find_pending(ring, pending), last_turn);
	MW_STORE(ring->shared->draining, false, RELAXED);
	return ring->state;
}

void mw_ring_retire(struct mw_ring *ring, uint64_t key)
{
	struct mw_shared *shared = ring->shared;

	for (uint32_t i = own_lanes_used(shared); i--;) {
		if (MW_LOAD(shared->lanes[i].owner, RELAXED) == key) {
			MW_STORE(shared->lanes[i].busy, 0, RELAXED);
			MW_STORE(shared->lanes[i].owner, 0, RELEASE);
		}
	}
	for (uint32_t step = 0; step < MW_THREAD_PROBES; step++) {
		struct mw_thread *thread = mw_thread_probe(shared, key, step);

		if (MW_LOAD(thread->key, RELAXED) == key) {
			memset(&thread->guard, 0,
			       sizeof(*thread) - offsetof(struct mw_thread, guard));
			MW_STORE(thread->key, MW_THREAD_GONE, RELEASE);
			return;
		}
	}
}

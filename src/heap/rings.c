#include "heap/rings.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "agent/custom.h"
#include "heap/chain.h"
#include "heap/custom/record.h"
#include "runtimes/python/text.h"
#include "util/alloc.h"

#define CALLER_BITS 8
#define MAX_HASHES (1 << 20)
#define PARTS 4              /* A writer gets its ring back in so many parts. */
#define SOME_WORDS (1 << 15) /* About half a millisecond's work. */
#define FEW_WORDS (1 << 10)
#define PREFETCH_WORDS 32

/* Our own copy of all that we need to know of a ring. */
struct ring_view {
	struct mw_thread_ring *shared;
	const uint64_t *words;
	uint32_t mask;
	uint32_t at, head, released;
	uint64_t sequence;
	int32_t tid;
	uint32_t depth;
	uint64_t release_pc;              /* As the agent has it. */
	bool is_owed_room;                /* It has been read further than its writer knows. */
	bool is_asking;                   /* Its writer waits for an answer. */
	uint64_t returns[MW_KEPT_FRAMES]; /* The last stack; its outermost frame is last. */
	mw_stack_id slots[MW_SLOT_REQUESTED + 1];
	struct mw_chain *chain; /* NULL until it has a Python frame. */
};

struct caller {
	uint64_t pc;
	mw_stack_id stack;
	uint32_t flags;
};

struct mw_rings {
	struct mw_shared_memory *shared;
	struct mw_ring_reader *reader;
	struct mw_drained state;
	bool owes_room;
	int64_t budget_words;   /* What this drain may still take. */
	struct mw_event event;  /* Reused: only the fields that heap events have are ever set. */
	struct mw_event custom; /* The same for custom allocators. */
	struct mw_map stacks;   /* By hash. */
	struct mw_map callers;  /* By return address: flags and stack. */
	struct caller recent[1 << CALLER_BITS];
	struct ring_view *views[MW_RINGS];
};

struct mw_rings *mw_rings_new(struct mw_shared_memory *shared, struct mw_ring_reader *reader)
{
	struct mw_rings *rings = mw_alloc(1, sizeof(*rings));

	rings->shared = shared;
	rings->reader = reader;
	rings->event.metric = MW_HEAP;
	rings->custom.metric = MW_CUSTOM;
	rings->custom.op = MW_OP_NAMED;
	return rings;
}

void mw_rings_free(struct mw_rings *rings)
{
	if (!rings)
		return;
	for (size_t i = 0; i < MW_RINGS; i++) {
		if (rings->views[i])
			free(rings->views[i]->chain);
		free(rings->views[i]);
	}
	mw_map_clear(&rings->stacks);
	mw_map_clear(&rings->callers);
	free(rings);
}

void mw_rings_forget_callers(struct mw_rings *rings)
{
	mw_map_clear(&rings->callers);
	memset(rings->recent, 0, sizeof(rings->recent));
}

void mw_rings_forget_stacks(struct mw_rings *rings)
{
	mw_map_clear(&rings->stacks);
	__atomic_fetch_add(&rings->shared->generation, 1, __ATOMIC_RELEASE);
}

void mw_rings_hold_calls(const struct mw_rings *rings, struct mw_stacks *stacks,
			 struct mw_frame_holds *holds)
{
	for (size_t i = 0; i < MW_RINGS; i++)
		if (rings->views[i] && rings->views[i]->chain)
			mw_chain_hold(rings->views[i]->chain, stacks, holds);
}

static uint64_t word(const struct ring_view *ring, uint32_t index)
{
	return MW_LOAD(ring->words[(ring->at + index) & ring->mask], RELAXED);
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

static bool has_more(const struct ring_view *ring, uint64_t count)
{
	return MW_RECORD_WORDS + mw_even(count) <= ring->head - ring->at;
}

static struct mw_map_slot *remember(struct mw_map *map, uint64_t key)
{
	if (map->count >= MAX_HASHES)
		mw_map_clear(map);
	return mw_map_put(map, key);
}

static __attribute__((noinline)) struct caller look_up_caller(struct mw_rings *rings, uint64_t pc)
{
	struct mw_ring_reader *reader = rings->reader;
	struct mw_map_slot *known = mw_map_find(&rings->callers, pc);

	if (!known) {
		uint64_t flags = reader->frees_again(reader, pc) ? MW_F_PARTIAL : 0;

		known = remember(&rings->callers, pc);
		known->number = flags << 32 | reader->intern(reader, &pc, 1);
	}
	return (struct caller){ pc, (mw_stack_id)known->number, (uint32_t)(known->number >> 32) };
}

static const struct caller *find_caller(struct mw_rings *rings, uint64_t pc)
{
	struct caller *caller = &rings->recent[pc * MW_SPREAD >> (64 - CALLER_BITS)];

	if (caller->pc != pc)
		*caller = look_up_caller(rings, pc);
	return caller;
}

static bool is_heap_op(uint8_t op)
{
	return op >= MW_OP_MALLOC && op <= MW_OP_DELETE;
}

static void put(struct mw_rings *rings, uint8_t kind, uint8_t op, uint64_t addr, uint64_t size)
{
	rings->event.kind = kind;
	rings->event.op = op;
	rings->event.block.addr = addr;
	rings->event.block.size_bytes = size;
	mw_calls_put(rings->reader->heap, &rings->event);
}

/* Each of these takes one kind of record, and returns its length in words, or 0 if it is bad. */

static uint32_t take_break(const struct mw_rings *rings, const struct ring_view *ring,
			   uint64_t addr, uint64_t tag)
{
	struct mw_brk_sink *sink = rings->reader->brk;

	if (op_of(tag) != MW_OP_RAISED_BREAK)
		return 0;
	if (sink)
		sink->put(sink, (struct mw_brk_call){ ring->tid, ring->slots[slot_of(tag)], addr,
						      tag >> MW_TAG_HIGH_SHIFT });
	return MW_RECORD_WORDS;
}

static uint32_t take_alloc(struct mw_rings *rings, const struct ring_view *ring, uint64_t addr,
			   uint64_t tag)
{
	if (slot_of(tag) > MW_SLOT_REQUESTED)
		return 0;
	if (!is_heap_op(op_of(tag)))
		return take_break(rings, ring, addr, tag);
	rings->event.flags = 0;
	rings->event.stack = ring->slots[slot_of(tag)];
	put(rings, MW_EV_ALLOC, op_of(tag), addr, tag >> MW_TAG_HIGH_SHIFT);
	return MW_RECORD_WORDS;
}

static inline uint32_t take_free(struct mw_rings *rings, uint64_t addr, uint64_t tag)
{
	const struct caller *caller = find_caller(rings, tag >> MW_TAG_REST_SHIFT);
	uint8_t op = op_of(tag);

	rings->event.flags = caller->flags;
	rings->event.stack = caller->stack;
	if (!is_heap_op(op)) {
		if (op < MW_OP_OBJECT_FREE)
			return 0;
		rings->event.flags |= op == MW_OP_REALLOC_TO_ZERO ? MW_F_GONE : MW_F_PARTIAL;
		op = op == MW_OP_OBJECT_FREE ? MW_OP_FREE : MW_OP_REALLOC;
	}
	put(rings, MW_EV_FREE, op, addr, 0);
	return MW_RECORD_WORDS;
}

static bool is_sized(uint64_t tag)
{
	return op_of(tag) >= MW_OP_SIZED_ALLOC && op_of(tag) <= MW_OP_SIZED_FREE;
}

static uint32_t take_sized(struct mw_rings *rings, const struct ring_view *ring, uint64_t addr,
			   uint64_t tag)
{
	struct mw_older_blocks *older = rings->reader->older;
	const uint64_t pc = tag >> MW_TAG_REST_SHIFT;
	const uint64_t usable_bytes = word(ring, MW_RECORD_WORDS);
	const uint64_t more = word(ring, MW_RECORD_WORDS + 1);

	if (!older || !has_more(ring, 2) || !addr || !usable_bytes)
		return 0;
	if (op_of(tag) == MW_OP_SIZED_ALLOC)
		mw_older_blocks_allocate(older, addr, usable_bytes, more);
	else if (op_of(tag) == MW_OP_SIZED_RESTORE)
		mw_older_blocks_restore(older, addr, usable_bytes);
	else if (more <= MW_OP_REALLOC_TO_ZERO &&
		 take_free(rings, addr, mw_tag(MW_RECORD_FREE, (unsigned)more, pc)))
		mw_older_blocks_release(older, addr, usable_bytes,
					more == MW_OP_FREE && find_caller(rings, pc)->flags);
	else
		return 0;
	return MW_RECORD_WORDS + 2;
}

static uint32_t take_odd_alloc(struct mw_rings *rings, const struct ring_view *ring, uint64_t addr,
			       uint64_t tag)
{
	if (slot_of(tag) > MW_SLOT_REQUESTED || !is_heap_op(op_of(tag)) || !has_more(ring, 1))
		return 0;
	rings->event.flags = tag >> MW_TAG_HIGH_SHIFT ? MW_F_FAILED : 0;
	rings->event.stack = ring->slots[slot_of(tag)];
	put(rings, MW_EV_ALLOC, op_of(tag), addr, word(ring, MW_RECORD_WORDS));
	return MW_RECORD_WORDS + (uint32_t)mw_even(1);
}

static uint32_t take_stack(struct mw_rings *rings, struct ring_view *ring, uint64_t hash,
			   uint64_t tag)
{
	uint64_t kept = tag >> MW_TAG_HIGH_SHIFT >> MW_TAG_KEPT_SHIFT;
	uint32_t count = (uint16_t)(tag >> MW_TAG_HIGH_SHIFT);
	struct mw_map_slot *known = mw_map_find(&rings->stacks, hash);

	if (slot_of(tag) >= MW_SLOT_REQUESTED || kept > ring->depth ||
	    kept + count > MW_KEPT_FRAMES || !has_more(ring, count))
		return 0;
	ring->depth = (uint32_t)kept;
	for (uint32_t i = 0; i < count; i++)
		ring->returns[MW_KEPT_FRAMES - ++ring->depth] = word(ring, MW_RECORD_WORDS + i);
	if (!known) {
		struct mw_ring_reader *reader = rings->reader;
		const uint64_t *returns = ring->returns + MW_KEPT_FRAMES - ring->depth;

		known = remember(&rings->stacks, hash);
		known->number = op_of(tag) == MW_STACK_NATIVE
					? reader->intern(reader, returns, ring->depth)
					: reader->merge(reader, returns, ring->depth,
							mw_chain_calls(ring->chain, ring->depth));
	}
	ring->slots[slot_of(tag)] = (mw_stack_id)known->number;
	return MW_RECORD_WORDS + (uint32_t)mw_even(count);
}

static struct mw_chain *chain_of(struct ring_view *ring)
{
	if (!ring->chain)
		ring->chain = mw_alloc(1, sizeof(*ring->chain));
	return ring->chain;
}

static uint32_t take_call(struct mw_rings *rings, struct ring_view *ring, uint64_t value,
			  uint64_t tag)
{
	const uint64_t count = mw_call_words(tag >> MW_TAG_HIGH_SHIFT);
	uint64_t words[MW_PYTHON_MAX_TEXT_BYTES / sizeof(uint64_t) * 2];

	if (slot_of(tag) >> MW_CALL_BITS || !has_more(ring, count))
		return 0;
	for (uint32_t i = 0; i < count; i++)
		words[i] = word(ring, MW_RECORD_WORDS + i);

	const struct mw_call_names names = mw_call_read(value, tag >> MW_TAG_HIGH_SHIFT, words);
	const struct mw_symbol call = { names.name, names.file, names.line };

	chain_of(ring)->calls[slot_of(tag)] =
		names.name ? rings->reader->name_call(rings->reader, &call) : 0;
	free(names.name);
	free(names.file);
	return MW_RECORD_WORDS + (uint32_t)mw_even(count);
}

static uint32_t take_chain(struct ring_view *ring, uint64_t tag)
{
	const uint64_t kept = tag >> MW_TAG_HIGH_SHIFT >> MW_TAG_KEPT_SHIFT;
	const uint32_t count = (uint16_t)(tag >> MW_TAG_HIGH_SHIFT);
	struct mw_chain *chain = chain_of(ring);

	if (kept > chain->count || kept + count > MW_PYTHON_FRAMES || !has_more(ring, count))
		return 0;
	chain->count = (uint32_t)kept;
	for (uint32_t i = 0; i < count; i++)
		mw_chain_add(chain, word(ring, MW_RECORD_WORDS + i));
	return MW_RECORD_WORDS + (uint32_t)mw_even(count);
}

static uint32_t take_stack_part(struct mw_rings *rings, struct ring_view *ring, uint64_t value,
				uint64_t tag)
{
	if (op_of(tag) != MW_STACK_NATIVE && !rings->reader->merge)
		return 0;
	switch (op_of(tag)) {
	case MW_STACK_NATIVE:
	case MW_STACK_MERGED:
		return take_stack(rings, ring, value, tag);
	case MW_STACK_CALL:
		return take_call(rings, ring, value, tag);
	case MW_STACK_CHAIN:
		return take_chain(ring, tag);
	case MW_STACK_PYTHON_STARTED:
		rings->reader->python_started(rings->reader);
		return MW_RECORD_WORDS;
	default:
		return 0;
	}
}

static uint32_t take_request(struct mw_rings *rings, struct ring_view *ring, uint64_t pc,
			     uint64_t tag)
{
	const uint64_t count = tag >> MW_TAG_HIGH_SHIFT;

	if (count > ring->mask / MW_COPY_SHARE || !has_more(ring, MW_REQUEST_WORDS + count))
		return 0;

	const uint32_t len = MW_RECORD_WORDS + (uint32_t)mw_even(MW_REQUEST_WORDS + count);
	MW_FREED uint64_t *copy = mw_resize(NULL, count + 1, sizeof(*copy));
	struct mw_unwind_request request = { .pc = pc,
					     .sp = word(ring, MW_RECORD_WORDS),
					     .fp = word(ring, MW_RECORD_WORDS + 1),
					     .stuck_pc = word(ring, MW_RECORD_WORDS + 2),
					     .copy = copy,
					     .copy_bytes = count * sizeof(*copy) };

	for (uint32_t i = 0; i < count; i++)
		copy[i] = word(ring, MW_RECORD_WORDS + MW_REQUEST_WORDS + i);
	request.is_outer = op_of(tag) == MW_REQUEST_OUTER;
	if (op_of(tag) == MW_REQUEST_MERGED)
		request.calls = mw_chain_calls(ring->chain, 0);
	rings->state.waited |= !count;
	ring->is_asking = !count;
	rings->state.copied |= count != 0;
	/* If records follow one that waits, a signal handler has jumped away. */
	if (count || ring->at + len == ring->head)
		ring->slots[MW_SLOT_REQUESTED] =
			rings->reader->unwind(rings->reader, ring->tid, &request);
	if (request.is_outer)
		MW_STORE(ring->shared->outer_stack, ring->slots[MW_SLOT_REQUESTED], RELAXED);
	return len;
}

static __attribute__((noinline)) uint32_t
take_whole_custom(struct mw_rings *rings, struct ring_view *ring, uint64_t pc, uint64_t tag)
{
	struct mw_event *event = &rings->custom;
	uint64_t count = tag >> MW_TAG_HIGH_SHIFT;
	uint64_t words[MW_MAX_WORDS];

	if (op_of(tag) > MW_CUSTOM_WHOLE_RELEASE || slot_of(tag) > MW_SLOT_CALLER ||
	    count > MW_MAX_WORDS || !has_more(ring, count))
		return 0;
	if (op_of(tag) == MW_CUSTOM_WHOLE_RELEASE)
		ring->release_pc = pc;
	for (uint32_t i = 0; i < count; i++)
		words[i] = word(ring, MW_RECORD_WORDS + i);
	event->stack = slot_of(tag) == MW_SLOT_CALLER ? find_caller(rings, pc)->stack
						      : ring->slots[slot_of(tag)];
	if (rings->reader->space)
		mw_custom_record(rings->reader->space, event, words, (uint32_t)count);
	return MW_RECORD_WORDS + (uint32_t)mw_even(count);
}

static uint32_t take_custom(struct mw_rings *rings, struct ring_view *ring, uint64_t value,
			    uint64_t tag)
{
	const uint64_t id_mask = (1 << MW_BRIEF_ID_BITS) - 1;
	const uint64_t number_mask =
		UINT64_MAX >> MW_CUSTOM_NUMBER_SHIFT; /* As a whole one has it. */
	const uint64_t rest = tag >> MW_TAG_REST_SHIFT;
	const uint64_t high = tag >> MW_TAG_HIGH_SHIFT;
	struct mw_custom_space *space = rings->reader->space;

	if (op_of(tag) == MW_CUSTOM_BRIEF_RELEASE) {
		if (space)
			mw_custom_released(
				space, &rings->custom, find_caller(rings, ring->release_pc)->stack,
				rest & id_mask, value, rest >> MW_BRIEF_ID_BITS & number_mask);
	} else if (op_of(tag) == MW_CUSTOM_BRIEF_ALLOC && slot_of(tag) <= MW_SLOT_REQUESTED) {
		if (space)
			mw_custom_allocated(space, &rings->custom, ring->slots[slot_of(tag)],
					    high & id_mask, value, high >> MW_BRIEF_ID_BITS);
	} else {
		return take_whole_custom(rings, ring, value, tag);
	}
	return MW_RECORD_WORDS;
}

static __attribute__((noinline)) uint32_t take_rare(struct mw_rings *rings, struct ring_view *ring,
						    uint64_t value, uint64_t tag)
{
	switch (kind_of(tag)) {
	case MW_RECORD_FREE:
		return take_sized(rings, ring, value, tag);
	case MW_RECORD_ODD_ALLOC:
		return take_odd_alloc(rings, ring, value, tag);
	case MW_RECORD_STACK:
		return take_stack_part(rings, ring, value, tag);
	case MW_RECORD_REQUEST:
		return take_request(rings, ring, value, tag);
	default:
		return 0;
	}
}

static void give_room(struct mw_rings *rings, struct ring_view *ring)
{
	ring->is_owed_room = ring->is_asking = false;
	MW_STORE(ring->shared->tail, ring->at, SEQ_CST);
	if (!MW_LOAD(ring->shared->waiting, SEQ_CST))
		return;
	rings->state.waited = true;
	MW_STORE(ring->shared->waiting, 0, SEQ_CST);
	syscall(SYS_futex, &ring->shared->tail, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void release(struct mw_rings *rings, struct ring_view *ring)
{
	rings->budget_words -= ring->at - ring->released;
	ring->released = ring->at;
	if (rings->state.was_quiet && !ring->is_asking)
		rings->owes_room = ring->is_owed_room = true;
	else
		give_room(rings, ring);
}

static void give_owed_room(struct mw_rings *rings)
{
	rings->owes_room = false;
	for (size_t i = 0; i < MW_RINGS; i++)
		if (rings->views[i] && rings->views[i]->is_owed_room)
			give_room(rings, rings->views[i]);
}

static bool take_sequence(struct mw_rings *rings, struct ring_view *ring, uint64_t key,
			  uint64_t tag)
{
	if (tag >> MW_TAG_REST_SHIFT <= ring->sequence)
		return false;
	ring->sequence = tag >> MW_TAG_REST_SHIFT;
	ring->tid = rings->reader->thread(rings->reader, key);
	ring->at += MW_RECORD_WORDS;
	return true;
}

/*
 * Takes the records of the ring's present sequence number, and the number that follows, unless the
 * budget runs out first.
 */
static bool take_run(struct mw_rings *rings, struct ring_view *ring)
{
	const uint32_t part = rings->state.was_quiet ? FEW_WORDS : (ring->mask + 1) / PARTS;
	const uint64_t *words = ring->words;
	const uint32_t mask = ring->mask;

	rings->event.tid = rings->custom.tid = ring->tid;
	/* Records are even, so none wraps after its first word. */
	for (uint32_t at = ring->at; at != ring->head;) {
		const uint64_t *first = &words[at & mask];
		uint64_t value = MW_LOAD(first[0], RELAXED);
		uint64_t tag = MW_LOAD(first[1], RELAXED);
		uint32_t len = 0;

		__builtin_prefetch(&words[(at + PREFETCH_WORDS) & mask]);

		if (kind_of(tag) == MW_RECORD_ALLOC)
			len = take_alloc(rings, ring, value, tag);
		else if (kind_of(tag) == MW_RECORD_FREE && !is_sized(tag))
			len = take_free(rings, value, tag);
		else if (kind_of(tag) == MW_RECORD_CUSTOM)
			len = take_custom(rings, ring, value, tag);
		else if (kind_of(tag) == MW_RECORD_SEQUENCE)
			return take_sequence(rings, ring, value, tag);
		else
			len = take_rare(rings, ring, value, tag);
		if (!len)
			return false;
		ring->at = at += len;
		if (at - ring->released >= part) {
			release(rings, ring);
			if (rings->budget_words <= 0)
				break;
		}
	}
	return true;
}

static struct ring_view *get_ring(struct mw_rings *rings, uint32_t index)
{
	if (!rings->views[index]) {
		struct ring_view *ring = mw_alloc(1, sizeof(*ring));

		ring->shared = mw_ring_at(rings->shared, index);
		ring->words = mw_words_of_ring(ring->shared);
		ring->mask = mw_ring_words(index) - 1;
		rings->views[index] = ring;
	}
	return rings->views[index];
}

static uint32_t own_rings_used(const struct mw_shared_memory *shared)
{
	uint32_t count = MW_LOAD(shared->rings_used, SEQ_CST);

	return MW_MIN(count, MW_OWN_RINGS);
}

/* Loads the heads, and lists the rings that have records. */
static size_t find_pending(struct mw_rings *rings, struct ring_view **pending)
{
	uint32_t own = own_rings_used(rings->shared);
	uint32_t spares = MW_LOAD(rings->shared->spares_used, SEQ_CST);
	size_t count = 0;

	for (uint32_t i = 0; i < own + MW_MIN(spares, MW_SPARE_RINGS); i++) {
		struct ring_view *ring = get_ring(rings, i < own ? i : i - own + MW_OWN_RINGS);
		uint32_t head = MW_LOAD(ring->shared->head, ACQUIRE);
		uint32_t words = head - ring->at;

		if (!words)
			continue;
		if (words > ring->mask + 1 || words % MW_RECORD_WORDS) {
			rings->state.corrupt = true;
			return 0;
		}
		rings->state.filling |= words > ring->mask / PARTS;
		rings->state.high_rate |= words > ring->mask / PARTS / PARTS;
		ring->head = head;
		pending[count++] = ring;
	}
	return count;
}

/* Returns whether the budget ran out before the records did. */
static bool merge(struct mw_rings *rings, struct ring_view **pending, size_t count,
		  uint64_t last_sequence)
{
	while (count && !rings->state.corrupt) {
		size_t first = 0;

		if (rings->budget_words <= 0)
			return true;
		for (size_t i = 1; i < count; i++)
			if (pending[i]->sequence < pending[first]->sequence)
				first = i;

		struct ring_view *ring = pending[first];

		if (ring->sequence <= last_sequence && !take_run(rings, ring))
			rings->state.corrupt = true;
		if (ring->sequence > last_sequence || ring->at == ring->head) {
			release(rings, ring);
			pending[first] = pending[--count];
		}
	}
	return false;
}

struct mw_drained mw_rings_drain(struct mw_rings *rings, int32_t pid, enum mw_drain_extent extent)
{
	struct ring_view *pending[MW_RINGS];

	rings->state = (struct mw_drained){ .corrupt = rings->state.corrupt,
					    .was_quiet = extent == MW_DRAIN_QUIETLY ||
							 extent == MW_DRAIN_AHEAD };
	if (rings->owes_room && !rings->state.was_quiet) {
		give_owed_room(rings);
		rings->state.any = true;
	}
	if (rings->state.corrupt || !find_pending(rings, pending))
		return rings->state;

	uint64_t last_sequence = __atomic_fetch_add(&rings->shared->sequence, 1, __ATOMIC_SEQ_CST);

	rings->state.any = true;
	rings->event.pid = rings->custom.pid = pid;
	rings->event.time_ns = rings->custom.time_ns = rings->reader->heap->feed->now_ns;
	MW_STORE(rings->shared->draining, true, RELAXED);
	rings->budget_words = extent == MW_DRAIN_SOME    ? SOME_WORDS
			      : extent == MW_DRAIN_AHEAD ? FEW_WORDS
							 : INT64_MAX;

	const bool is_cut = merge(rings, pending, find_pending(rings, pending), last_sequence);

	rings->state.filling |= is_cut;
	MW_STORE(rings->shared->draining, is_cut, RELAXED);
	return rings->state;
}

void mw_rings_retire(struct mw_rings *rings, uint64_t key)
{
	struct mw_shared_memory *shared = rings->shared;

	for (uint32_t i = own_rings_used(shared); i--;) {
		struct mw_thread_ring *ring = mw_ring_at(shared, i);

		if (MW_LOAD(ring->owner, RELAXED) == key) {
			MW_STORE(ring->busy, 0, RELAXED);
			MW_STORE(ring->owner, 0, RELEASE);
		}
	}
	for (uint32_t step = 0; step < MW_THREAD_TRIES; step++) {
		struct mw_agent_thread *thread = mw_thread_entry(shared, key, step);

		if (!MW_LOAD(thread->key, RELAXED))
			return;
		if (MW_LOAD(thread->key, RELAXED) == key) {
			memset(&thread->guard, 0,
			       sizeof(*thread) - offsetof(struct mw_agent_thread, guard));
			MW_STORE(thread->key, MW_THREAD_GONE, RELEASE);
			return;
		}
	}
}

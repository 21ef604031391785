/*
 * Unwinding inside the target, by rules that the tracer has published.
 *
 * Consecutive stacks of a thread mostly share their outer part. So the walk stops at the first
 * frame that the last stack had too, once it has checked that every word which led outwards from
 * there is unchanged. A stack is known by its hash, and its frames are sent only when no slot holds
 * it.
 */
#include "agent/python.h"
#include "agent/stack_cache.h"

#define NEAR_BYTES (16 * MW_MIN_PAGE_BYTES)
#define FRAME_MAX_BYTES (UINT64_C(16) << 20)
#define SPARE_DEPTH 16 /* Frames beyond the wanted depth, so that a cut stack can be reused. */
#define OWN_DEPTH 4    /* Frames of the agent's, which the tracer leaves out. */
#define WORD sizeof(uint64_t)

/* Extends what is known to be readable over addr, unless a gap comes first. */
static __attribute__((noinline)) bool reach(struct mw_last_stack *last, uint64_t addr)
{
	if (addr < last->stack_low || addr - last->stack_high > FRAME_MAX_BYTES)
		return false;
	for (; last->stack_high <= addr; last->stack_high += MW_MIN_PAGE_BYTES)
		if (!mw_is_readable(last->stack_high))
			return false;
	return true;
}

/* The thread is deeper than ever before, or on another stack. */
static __attribute__((noinline)) void rebase(struct mw_last_stack *last, uint64_t sp)
{
	uint64_t low = last->stack_low;
	uint64_t high = last->stack_high;

	if (high && sp - high < NEAR_BYTES && reach(last, sp))
		return;
	last->count = 0;
	last->stack_low = last->stack_high = (sp - 1) & -MW_MIN_PAGE_BYTES;
	last->stack_high += MW_MIN_PAGE_BYTES;
	if (low - sp < NEAR_BYTES && reach(last, low))
		last->stack_high = high;
	else
		last->root = 0;
}

MW_INLINE bool can_read(struct mw_last_stack *last, uint64_t low, uint64_t addr)
{
	return addr % WORD == 0 &&
	       (MW_LIKELY(addr - low < last->stack_high - low) || reach(last, addr));
}

MW_INLINE uint64_t find_rule(const struct mw_shared_memory *shared, uint64_t pc)
{
	const uint32_t mask = (1 << MW_RULE_BITS) - 1;

	for (uint32_t at = mw_rule_home(pc, MW_LOAD(shared->rule_shift, RELAXED));;
	     at = (at + 1) & mask) {
		uint64_t rule = MW_LOAD(shared->rules[at].rule, RELAXED);

		if (MW_LIKELY((MW_LOAD(shared->rules[at].check, RELAXED) ^ rule) == pc) || !rule)
			return rule;
	}
}

MW_INLINE uint64_t rule_cfa_offset(uint64_t rule)
{
	return (uint64_t)(int64_t)((int32_t)rule >> MW_PACKED_CFA_SHIFT);
}

MW_INLINE uint64_t rule_offset(uint64_t rule, unsigned shift)
{
	return (uint64_t)(int64_t)(int16_t)(rule >> shift);
}

/* The CFA itself if the frame has not saved its caller's frame pointer. */
MW_INLINE uint64_t saved_fp_addr(uint64_t rule, uint64_t fp, uint64_t cfa)
{
	return rule & MW_PACKED_REALIGNED ? fp : cfa + rule_offset(rule, MW_PACKED_FP_SHIFT);
}

/* The words that lead from a frame to its caller, in the reverse order of reading. */
MW_INLINE uint32_t add_checks(struct mw_check *checks, uint64_t low,
			      const struct mw_new_frame *frame, const struct mw_kept_frame *outer)
{
	const uint64_t rule = frame->rule;
	const uint64_t fp_addr = saved_fp_addr(rule, frame->fp, outer->sp);
	uint32_t count = outer->checks;

	if (outer->needs_fp && fp_addr != outer->sp)
		checks[count++] = (struct mw_check){ fp_addr - low, outer->fp };
	checks[count++] =
		(struct mw_check){ outer->sp + rule_offset(rule, MW_PACKED_RA_SHIFT) - low,
				   outer->pc };
	if (MW_UNLIKELY(rule & MW_PACKED_REALIGNED))
		checks[count++] =
			(struct mw_check){ frame->fp + rule_cfa_offset(rule) - low, outer->sp };
	return count;
}

/* Puts the new frames after the first `kept` of the last stack. */
MW_INLINE void join(struct mw_last_stack *last, uint64_t low, uint32_t kept, uint32_t fresh)
{
	struct mw_kept_frame outer = { 0 };

	if (kept)
		outer = last->frames[kept - 1];
	if (last->sent_count > kept)
		last->sent_count = kept;
	last->count = kept + fresh;
	for (; fresh--; kept++) {
		const struct mw_new_frame *frame = &last->fresh[fresh];
		uint64_t rule = frame->rule;

		if (kept)
			outer.checks = add_checks(last->checks, low, frame, &outer);
		outer.needs_fp = (rule & MW_PACKED_FROM_FP) ||
				 (outer.needs_fp && !rule_offset(rule, MW_PACKED_FP_SHIFT));
		outer.pc = frame->pc;
		outer.sp = frame->sp;
		outer.fp = frame->fp;
		outer.hash = mw_hash_step(outer.hash, frame->pc);
		last->frames[kept] = outer;
	}
}

/* Moves to the frame's caller; false if it has none. */
MW_INLINE bool step(struct mw_last_stack *last, uint64_t low, uint64_t rule, struct mw_caller *at)
{
	uint64_t cfa = (rule & MW_PACKED_FROM_FP ? at->fp : at->sp) + rule_cfa_offset(rule);

	if (MW_UNLIKELY(rule & MW_PACKED_REALIGNED)) {
		if (!can_read(last, low, cfa))
			return false;
		cfa = mw_peek(cfa);
	}

	uint64_t ra_addr = cfa + rule_offset(rule, MW_PACKED_RA_SHIFT);
	uint64_t fp_addr = saved_fp_addr(rule, at->fp, cfa);

	if (MW_UNLIKELY((rule & MW_PACKED_END) || cfa <= at->sp || !can_read(last, low, ra_addr)))
		return false;
	if (fp_addr != cfa) {
		if (MW_UNLIKELY(!can_read(last, low, fp_addr)))
			return false;
		at->fp = mw_peek(fp_addr);
	}
	at->pc = mw_cpu_unsigned_return(mw_peek(ra_addr));
	at->sp = cfa;
	return at->pc != 0;
}

/* A guess may lead onto another stack, which could be gone when its words are next checked. */
MW_INLINE bool may_leave_stack(uint64_t rule, const struct mw_caller *at)
{
	const uint64_t guessed_chain = MW_PACKED_GUESSED | MW_PACKED_FROM_FP;

	return (rule & guessed_chain) == guessed_chain && at->fp > at->sp + MW_MIN_PAGE_BYTES &&
	       at->fp - at->sp < 2 * FRAME_MAX_BYTES;
}

MW_INLINE bool is_same(const struct mw_kept_frame *frame, const struct mw_caller *at)
{
	return frame->sp == at->sp && frame->pc == at->pc &&
	       (!frame->needs_fp || frame->fp == at->fp);
}

MW_INLINE bool can_join(const struct mw_last_stack *last, uint32_t count)
{
	return count <= MW_KEPT_FRAMES && (!last->cut || count >= mw_control.depth + OWN_DEPTH);
}

MW_INLINE uint64_t stop(struct mw_last_stack *last, uint32_t fresh, uint64_t rule,
			const struct mw_caller *at)
{
	const uint64_t script = MW_PACKED_TRACER_ONLY | MW_PACKED_SCRIPT;

	last->to_script = 0;
	if ((rule & script) == script && fresh < MW_WALK_FRAMES) {
		last->fresh[fresh] = (struct mw_new_frame){ at->pc, at->sp, at->fp, MW_PACKED_END };
		last->to_script = fresh + 1;
	}
	return at->pc | !at->pc;
}

/* Unwinds the caller's stack into `last`. Returns 0, or the address that it could not get past. */
MW_INLINE uint64_t walk(const struct mw_shared_memory *shared, struct mw_last_stack *last,
			struct mw_caller at)
{
	const uint64_t low = last->stack_low;
	uint32_t kept = last->count;
	uint32_t failed = UINT32_MAX;
	uint32_t fresh = 0;

	for (;;) {
		uint64_t rule = 0;

		while (kept && last->frames[kept - 1].sp < at.sp)
			kept--;
		if (kept && is_same(&last->frames[kept - 1], &at) &&
		    last->frames[kept - 1].checks < failed && can_join(last, kept + fresh)) {
			failed = mw_checks_fail(last->checks, low, last->frames[kept - 1].checks);
			if (!failed)
				break;
		}
		rule = find_rule(shared, at.pc);
		if (MW_UNLIKELY((rule & (MW_PACKED_VALID | MW_PACKED_TRACER_ONLY)) !=
					MW_PACKED_VALID ||
				fresh == MW_WALK_FRAMES || may_leave_stack(rule, &at)))
			return stop(last, fresh, rule, &at);
		last->fresh[fresh++] = (struct mw_new_frame){ at.pc, at.sp, at.fp, rule };

		bool has_caller = step(last, low, rule, &at);

		if (MW_UNLIKELY(!has_caller || fresh == mw_control.depth + SPARE_DEPTH)) {
			if ((rule & (MW_PACKED_END | MW_PACKED_GUESSED)) == MW_PACKED_END &&
			    at.sp > last->root)
				last->root = at.sp;
			last->cut = has_caller;
			kept = 0;
			break;
		}
	}
	join(last, low, kept, fresh);
	return 0;
}

/* The tracer unwinds this thread while it waits, and publishes the rules that it used. */
static __attribute__((noinline)) uint32_t
request_and_wait(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
		 const struct mw_caller *caller, uint64_t stuck_pc, enum mw_request_kind kind)
{
	const uint64_t more[MW_REQUEST_WORDS] = { caller->sp, caller->fp, stuck_pc };

	if (!mw_ring_put(shared, ring, caller->pc, mw_tag(MW_RECORD_REQUEST, kind, 0), more,
			 MW_REQUEST_WORDS) ||
	    !mw_ring_wait(shared, ring, ring->mask + 1))
		return MW_NO_SLOT;
	return MW_SLOT_REQUESTED;
}

/* The stack may have been replaced by a smaller one since its root was seen, so look again. */
static bool is_still_readable(uint64_t sp, uint64_t root)
{
	for (uint64_t page = sp & -MW_MIN_PAGE_BYTES; page < root; page += MW_MIN_PAGE_BYTES)
		if (!mw_is_readable(page))
			return false;
	return true;
}

/* Where the end of the stack is known, the tracer gets a copy, and the thread need not wait. */
static __attribute__((noinline)) uint32_t
request_with_copy(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
		  const struct mw_caller *caller, uint64_t stuck_pc, enum mw_request_kind kind)
{
	const uint64_t root = ring->last.root;
	const uint64_t more[MW_REQUEST_WORDS] = { caller->sp, caller->fp, stuck_pc };
	const uint32_t count = (uint32_t)((root - caller->sp) / WORD);
	const uint32_t words = MW_RECORD_WORDS + (uint32_t)mw_even(MW_REQUEST_WORDS + count);

	if (MW_LOAD(shared->must_wait, RELAXED) || caller->sp >= root || caller->sp % WORD ||
	    (root - caller->sp) / WORD > ring->mask / MW_COPY_SHARE)
		return request_and_wait(shared, ring, caller, stuck_pc, kind);
	if (!mw_ring_reserve(shared, ring, words))
		return MW_NO_SLOT;
	if (!is_still_readable(caller->sp, root))
		return request_and_wait(shared, ring, caller, stuck_pc, kind);
	for (uint32_t i = 0; i < MW_REQUEST_WORDS + count; i++)
		*mw_ring_word(ring, MW_RECORD_WORDS + i) =
			i < MW_REQUEST_WORDS ? more[i]
					     : mw_peek(caller->sp + (i - MW_REQUEST_WORDS) * WORD);
	mw_ring_publish(ring, caller->pc, mw_tag_with_slot(MW_RECORD_REQUEST, kind, 0, count),
			words);
	return MW_SLOT_REQUESTED;
}

MW_INLINE uint32_t send_returns(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
				enum mw_stack_part part, uint32_t slot, uint64_t hash)
{
	struct mw_last_stack *last = &ring->last;
	uint32_t kept = last->sent_count;
	uint32_t count = last->count > kept ? last->count - kept : 0;
	uint32_t words = MW_RECORD_WORDS + (uint32_t)mw_even(count);

	if (!mw_ring_reserve(shared, ring, words))
		return MW_NO_SLOT;
	for (uint32_t i = 0; i < count; i++)
		*mw_ring_word(ring, MW_RECORD_WORDS + i) = last->frames[kept + i].pc;
	last->sent[slot] = 0; /* In case a signal handler jumps out of here. */
	mw_ring_publish(
		ring, hash,
		mw_tag_with_slot(MW_RECORD_STACK, part, slot, kept << MW_TAG_KEPT_SHIFT | count),
		words);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	last->sent[slot] = hash;
	last->sent_count = kept + count;
	return slot;
}

static __attribute__((noinline)) uint32_t send_stack(struct mw_shared_memory *shared,
						     struct mw_thread_ring *ring, uint32_t slot,
						     uint64_t hash)
{
	return send_returns(shared, ring, MW_STACK_NATIVE, slot, hash);
}

static __attribute__((noinline)) void forget(struct mw_last_stack *last,
					     struct mw_stack_cache *cache, uint32_t generation)
{
	for (uint32_t slot = 0; slot < 1 << MW_SENT_BITS; slot++)
		last->sent[slot] = 0;
	if (cache)
		mw_stack_cache_clear(cache);
	last->count = 0;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	last->generation = generation;
}

MW_INLINE uint32_t slot_of(uint64_t hash)
{
	return (uint32_t)(hash >> (64 - MW_SENT_BITS));
}

/* *probed is the last page of another stack that was found to be readable. */
MW_INLINE bool read_checked(struct mw_last_stack *last, uint64_t addr, uint64_t fp,
			    uint64_t *probed, uint64_t *word)
{
	const uint64_t page = addr & -MW_MIN_PAGE_BYTES;

	if (!page) {
		*word = fp;
		return addr == MW_OUTER_FP;
	}
	if (addr % WORD == MW_OUTER_OTHER_STACK) {
		if (page != *probed && !mw_is_readable(page))
			return false;
		*probed = page;
	} else if (addr % WORD != MW_OUTER_OFF_STACK && !can_read(last, last->stack_low, addr)) {
		return false;
	}
	*word = mw_peek(addr & -WORD);
	return true;
}

/* Whether what has been loaded from the table so far is all of that epoch. */
MW_INLINE bool is_current(const struct mw_outer_table *table, uint32_t epoch)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return MW_LOAD(table->epoch, RELAXED) == epoch;
}

/* The id of the stack from a script's frame outwards, or 0. */
MW_INLINE uint32_t find_outer(struct mw_outer_table *table, struct mw_last_stack *last,
			      const struct mw_caller *frame)
{
	const uint32_t epoch = MW_LOAD(table->epoch, ACQUIRE);
	uint64_t key = mw_outer_key(frame->pc, frame->sp);
	uint64_t probed = 0;

	for (uint32_t left = MW_OUTER_NODES; left; left--) {
		const struct mw_outer_node *node = mw_outer_find(table, key);

		if (!node || MW_LOAD(node->key, ACQUIRE) != key)
			break;

		const uint32_t first = MW_LOAD(node->first_check, RELAXED);
		const uint32_t count = MW_LOAD(node->check_count, RELAXED);
		const uint32_t stack = MW_LOAD(node->stack, RELAXED);
		uint64_t word = 0;
		uint32_t i = 0;

		for (; i < count; i++) {
			const struct mw_outer_check *check =
				&table->checks[(first + i) % MW_OUTER_CHECKS];
			const uint64_t addr = MW_LOAD(check->addr, RELAXED);
			const uint64_t value = MW_LOAD(check->value, RELAXED);

			if (!is_current(table, epoch) ||
			    !read_checked(last, addr, frame->fp, &probed, &word))
				return 0;
			if (word != value)
				break;
		}
		if (i == count)
			return is_current(table, epoch) ? stack : 0;
		key = mw_outer_key(key + i, word);
	}
	return 0;
}

/* The walk has stopped at a script's frame. One word stands for all the frames from there on. */
static __attribute__((noinline)) uint32_t unwind_to_script(struct mw_shared_memory *shared,
							   struct mw_thread_ring *ring)
{
	struct mw_last_stack *last = &ring->last;
	const uint32_t count = last->to_script;
	struct mw_new_frame *script = &last->fresh[count - 1];
	const struct mw_caller frame = { .pc = script->pc, .sp = script->sp, .fp = script->fp };
	const bool has_table =
		mw_grow_if_able(shared, MW_LOAD(ring->owner, RELAXED),
				offsetof(struct mw_shared_memory, outer) + sizeof(shared->outer));
	uint32_t outer = has_table ? find_outer(&shared->outer, last, &frame) : 0;
	uint64_t hash = 0;

	if (!outer) {
		if (request_and_wait(shared, ring, &frame, frame.pc, MW_REQUEST_OUTER) ==
		    MW_NO_SLOT)
			return MW_NO_SLOT;
		outer = MW_LOAD(ring->outer_stack, RELAXED);
	}
	script->pc = MW_OUTER_TAG | outer;
	for (uint32_t i = count; i--;)
		hash = mw_hash_step(hash, last->fresh[i].pc);
	if (last->sent[slot_of(hash)] == hash)
		return slot_of(hash);
	join(last, last->stack_low, 0, count);

	const uint32_t slot = send_stack(shared, ring, slot_of(hash), hash);

	last->count = 0;
	return slot;
}

/* If there is a cache, the entry takes the stack. */
static __attribute__((noinline)) uint32_t
unwind(struct mw_shared_memory *shared, struct mw_thread_ring *ring, const struct mw_caller *caller,
       struct mw_stack_cache *cache, struct mw_cached_stack *entry)
{
	struct mw_last_stack *last = &ring->last;

	if (MW_UNLIKELY(caller->sp - last->stack_low >= last->stack_high - last->stack_low))
		rebase(last, caller->sp);

	uint64_t stuck_pc = walk(shared, last, *caller);

	if (MW_UNLIKELY(stuck_pc))
		return last->to_script ? unwind_to_script(shared, ring)
				       : request_with_copy(shared, ring, caller, stuck_pc,
							   MW_REQUEST_NATIVE);

	uint32_t count = last->count;
	const struct mw_kept_frame *frame = &last->frames[count - !!count];
	uint32_t slot = slot_of(frame->hash);

	/* Most stacks of a compiler, say, never come again. */
	if (last->sent[slot] != frame->hash)
		return send_stack(shared, ring, slot, frame->hash);
	if (cache)
		mw_stack_cache_add(cache, entry, last, frame);
	return slot;
}

MW_INLINE uint32_t native_stack(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
				const struct mw_caller *caller, struct mw_stack_cache *cache)
{
	struct mw_cached_stack *entry = NULL;
	bool found = false;

	if (cache)
		entry = mw_stack_cache_find(cache, caller, &found);
	if (MW_LIKELY(found && ring->last.sent[slot_of(entry->hash)] == entry->hash))
		return slot_of(entry->hash);
	return unwind(shared, ring, caller, cache, entry);
}

/* As unwind. Equal return addresses may be different scripts, so the hash is of both. */
static __attribute__((noinline)) uint32_t
unwind_python(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
	      const struct mw_caller *caller, const struct mw_python_stack *script,
	      struct mw_stack_cache *cache, struct mw_cached_stack *entry)
{
	struct mw_last_stack *last = &ring->last;

	if (MW_UNLIKELY(caller->sp - last->stack_low >= last->stack_high - last->stack_low))
		rebase(last, caller->sp);

	const uint64_t stuck_pc = walk(shared, last, *caller);
	const struct mw_kept_frame *frame = &last->frames[last->count - !!last->count];
	const uint64_t hash = mw_hash_step(frame->hash, script->hash);

	if (!stuck_pc && last->sent[slot_of(hash)] == hash) {
		if (cache)
			mw_stack_cache_add(cache, entry, last, frame);
		return slot_of(hash);
	}
	if (!mw_python_send_chain(shared, ring, script->state, !stuck_pc))
		return MW_NO_SLOT;
	if (stuck_pc)
		return request_with_copy(shared, ring, caller, stuck_pc, MW_REQUEST_MERGED);
	return send_returns(shared, ring, MW_STACK_MERGED, slot_of(hash), hash);
}

/* With Python the generation never matches, so that other programs make no test for it. */
static __attribute__((noinline)) uint32_t stack_of_generation(struct mw_shared_memory *shared,
							      struct mw_thread_ring *ring,
							      const struct mw_caller *caller,
							      struct mw_stack_cache *cache,
							      uint32_t generation)
{
	struct mw_python_stack script = { 0 };
	struct mw_cached_stack *entry = NULL;
	bool found = false;

	if (MW_UNLIKELY((generation & ~MW_GENERATION_PYTHON) != ring->last.generation))
		forget(&ring->last, cache, generation & ~MW_GENERATION_PYTHON);
	if (generation & MW_GENERATION_PYTHON)
		script = mw_python_find_stack(shared, ring);
	if (!script.hash)
		return native_stack(shared, ring, caller, cache);
	if (cache)
		entry = mw_stack_cache_find(cache, caller, &found);

	const uint64_t hash = found ? mw_hash_step(entry->hash, script.hash) : 0;

	if (MW_LIKELY(found && ring->last.sent[slot_of(hash)] == hash))
		return slot_of(hash);
	return unwind_python(shared, ring, caller, &script, cache, entry);
}

uint32_t mw_ring_stack(struct mw_shared_memory *shared, struct mw_thread_ring *ring,
		       const struct mw_caller *caller)
{
	struct mw_stack_cache *cache =
		ring->mask == MW_WIDE_RING_WORDS - 1 ? &((struct mw_wide_ring *)ring)->cache : NULL;
	uint32_t generation = MW_LOAD(shared->generation, ACQUIRE);

	if (MW_UNLIKELY(generation != ring->last.generation))
		return stack_of_generation(shared, ring, caller, cache, generation);
	return native_stack(shared, ring, caller, cache);
}

uint64_t mw_caller_frame_bytes(struct mw_agent_thread *thread, const struct mw_caller *caller)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	uint64_t rule = shared ? find_rule(shared, caller->pc) : MW_PACKED_END;
	struct mw_thread_ring *ring = rule ? NULL : mw_ring_open(shared, thread, caller->sp);

	if (ring) {
		request_and_wait(shared, ring, caller, caller->pc, MW_REQUEST_NATIVE);
		mw_ring_close(ring);
		rule = find_rule(shared, caller->pc);
	}
	if (!rule || (rule & (MW_PACKED_END | MW_PACKED_TRACER_ONLY | MW_PACKED_GUESSED |
			      MW_PACKED_REALIGNED)))
		return 0;
	return (rule & MW_PACKED_FROM_FP ? caller->fp - caller->sp : 0) + rule_cfa_offset(rule);
}

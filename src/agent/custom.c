/*
 * What the entry in custom.S calls before and after a custom function.
 *
 * Nothing here decides whether a call counts, since an allocator may rightly free and allocate
 * other blocks while it runs. So no state can be left stuck by an exception or a longjmp.
 */
#include "agent/custom.h"

#include "agent/ring.h"

#define JUMP_ON (-1)
#define BRIEF_SIZE_BITS (64 - MW_TAG_HIGH_SHIFT - MW_BRIEF_ID_BITS)

/* In mw_agent_thread.custom. */
enum {
	INNERMOST,
	LOGGED
};

_Static_assert(sizeof(struct mw_custom_call) == MW_CUSTOM_CALL_BYTES, "custom.S");
_Static_assert(offsetof(struct mw_custom_call, site) == MW_CUSTOM_SITE_AT, "custom.S");
_Static_assert(offsetof(struct mw_custom_call, result) == MW_CUSTOM_RESULT_AT, "custom.S");

/* Returns how many bytes of stack arguments to call the function with, or JUMP_ON. */
int64_t mw_custom_enter(struct mw_custom_call *call, const struct mw_hook_site *site);
void mw_custom_leave(struct mw_custom_call *call);

MW_INLINE const struct mw_custom_hook *hook_of(const struct mw_custom_call *call)
{
	return (const struct mw_custom_hook *)call->site->data;
}

MW_INLINE const uint64_t *frame_of(const struct mw_custom_call *call)
{
	return (const uint64_t *)(call + 1);
}

MW_INLINE struct mw_caller caller_of(const struct mw_custom_call *call)
{
	const uint64_t *frame = frame_of(call);

	return (struct mw_caller){ frame[1], (uintptr_t)frame + MW_CUSTOM_ARGUMENTS_AT, frame[0] };
}

MW_INLINE uint64_t read_operand(const struct mw_custom_call *call, struct mw_custom_operand operand)
{
	uint64_t word = *(const uint64_t *)((const char *)frame_of(call) + operand.offset);

	if (MW_LIKELY(!operand.unused_bits))
		return word;
	word <<= operand.unused_bits;
	return operand.is_signed ? (uint64_t)((int64_t)word >> operand.unused_bits)
				 : word >> operand.unused_bits;
}

MW_INLINE uint64_t evaluate(const struct mw_custom_call *call, const struct mw_custom_value *value)
{
	uint64_t product = value->factor;

	if (MW_LIKELY(value->operands[0].offset))
		product *= read_operand(call, value->operands[0]);
	if (MW_UNLIKELY(value->operands[1].offset))
		product *= read_operand(call, value->operands[1]);
	return product;
}

MW_INLINE uint64_t tag_of(const struct mw_custom_call *call, uint64_t number)
{
	uint64_t nested = call->outer > (uintptr_t)call ? MW_CUSTOM_NESTED : 0;

	return hook_of(call)->id | nested | number << MW_CUSTOM_NUMBER_SHIFT;
}

/*
 * Sends at most MW_MAX_WORDS words to mw_custom_record, with the whole stack or only the caller.
 * Log a release before the program's function runs, and an allocation after it.
 */
MW_INLINE void log_words(struct mw_agent_thread *thread, const struct mw_caller *caller,
			 bool whole_stack, const uint64_t *words, uint32_t count)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	struct mw_thread_ring *ring = mw_ring_open(shared, thread, caller->sp);
	uint32_t slot = MW_SLOT_CALLER;

	if (!ring)
		return;
	if (whole_stack)
		slot = mw_ring_stack(shared, ring, caller);
	if (slot != MW_NO_SLOT)
		mw_ring_put(shared, ring, caller->pc,
			    mw_tag_with_slot(MW_RECORD_CUSTOM, MW_CUSTOM_WHOLE, slot, count), words,
			    count);
	mw_ring_close(ring);
}

MW_INLINE void log_entry(struct mw_agent_thread *thread, struct mw_custom_call *call)
{
	struct mw_caller caller = caller_of(call);

	call->words[0] = tag_of(call, caller.sp / sizeof(uint64_t));
	log_words(thread, &caller, false, call->words, 1U + hook_of(call)->value_count);
}

/* A coroutine's stack may end just above the caller. futex says so without a fault. */
static __attribute__((noinline)) uint64_t readable_bytes(uint64_t sp)
{
	uint64_t boundary = (sp + MW_CUSTOM_MAX_COPY - 1) & -(uint64_t)MW_CUSTOM_MAX_COPY;

	return mw_is_readable(boundary) ? MW_CUSTOM_MAX_COPY : boundary - sp;
}

/* Whatever they are, the arguments lie in the caller's frame. */
MW_INLINE uint64_t stack_bytes_of(struct mw_agent_thread *thread, const struct mw_custom_call *call)
{
	if (MW_LIKELY(hook_of(call)->stack_bytes != MW_CUSTOM_STACK_UNKNOWN))
		return hook_of(call)->stack_bytes;

	struct mw_caller caller = caller_of(call);
	uint64_t frame_bytes = mw_caller_frame_bytes(thread, &caller);

	if (!frame_bytes)
		return readable_bytes(caller.sp);
	return frame_bytes < MW_CUSTOM_MAX_COPY ? frame_bytes : MW_CUSTOM_MAX_COPY;
}

static __attribute__((noinline)) int64_t enter_any(struct mw_custom_call *call)
{
	const struct mw_custom_hook *hook = hook_of(call);
	struct mw_agent_thread *thread = mw_thread_self();
	uint64_t *values = call->words + 1;

	if (MW_UNLIKELY(!thread))
		return JUMP_ON;
	for (unsigned i = 0; i < hook->value_count; i++)
		values[i] = evaluate(call, &hook->values[i]);
	call->outer = thread->custom[INNERMOST];
	/* An allocator at this depth or below is not running any more. */
	if (call->outer <= (uintptr_t)call)
		thread->custom[INNERMOST] = call->outer = 0;

	if (hook->action == MW_CUSTOM_NOTE || hook->action == MW_CUSTOM_RELEASE) {
		if (hook->action == MW_CUSTOM_NOTE || (values[0] && mw_sample_may_hold(values[0])))
			log_entry(thread, call);
		return JUMP_ON;
	}
	call->logged = thread->custom[LOGGED];
	call->seed = mw_control.seed;
	if (hook->action == MW_CUSTOM_RESIZE && values[MW_CUSTOM_OLD_VALUE] &&
	    mw_sample_may_hold(values[MW_CUSTOM_OLD_VALUE]))
		log_entry(thread, call);
	if (hook->action != MW_CUSTOM_NOTE_RESULT)
		thread->custom[INNERMOST] = (uintptr_t)call;
	return (int64_t)stack_bytes_of(thread, call);
}

static __attribute__((noinline)) void leave_any(struct mw_custom_call *call)
{
	const struct mw_custom_hook *hook = hook_of(call);
	struct mw_agent_thread *thread = mw_thread_self();
	bool allocates = hook->action != MW_CUSTOM_NOTE_RESULT;

	if (MW_UNLIKELY(!thread || call->seed != mw_control.seed))
		return;

	struct mw_caller caller = caller_of(call);
	uint64_t within = thread->custom[LOGGED] - call->logged;

	thread->custom[INNERMOST] = call->outer;
	call->words[0] = tag_of(call, within) | MW_CUSTOM_RETURNED;
	call->words[1 + hook->value_count] = call->result;
	if (allocates && call->result) {
		if (mw_sample_takes(thread, MW_STREAM_CUSTOM,
				    call->words[1 + MW_CUSTOM_SIZE_VALUE]))
			mw_sample_mark(call->result);
		else if (within)
			call->words[0] |= MW_CUSTOM_UNSAMPLED;
		else
			return;
	}
	thread->custom[LOGGED] += allocates;
	log_words(thread, &caller, allocates, call->words, 2U + hook->value_count);
}

/* Nearly all calls are of a plain function, unnested and unsampled. For those, the same in short.
 */

MW_INLINE bool log_plain_release(struct mw_shared_memory *shared,
				 const struct mw_agent_thread *thread,
				 const struct mw_custom_call *call, uint64_t id, uint64_t addr)
{
	const struct mw_caller caller = caller_of(call);
	const uint64_t number = caller.sp / sizeof(uint64_t);
	struct mw_thread_ring *ring =
		mw_ring_open_at_once(shared, thread, caller.sp, MW_RECORD_WORDS + 2);

	if (MW_UNLIKELY(!ring))
		return false;
	if (ring->release_pc == caller.pc) {
		mw_ring_publish(ring, addr,
				mw_tag(MW_RECORD_CUSTOM, MW_CUSTOM_BRIEF_RELEASE,
				       id | number << MW_BRIEF_ID_BITS),
				MW_RECORD_WORDS);
	} else {
		ring->release_pc = 0; /* A signal handler may jump out of here. */
		*mw_ring_word(ring, MW_RECORD_WORDS) = id | number << MW_CUSTOM_NUMBER_SHIFT;
		*mw_ring_word(ring, MW_RECORD_WORDS + 1) = addr;
		mw_ring_publish(ring, caller.pc,
				mw_tag_with_slot(MW_RECORD_CUSTOM, MW_CUSTOM_WHOLE_RELEASE,
						 MW_SLOT_CALLER, 2),
				MW_RECORD_WORDS + 2);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		ring->release_pc = caller.pc;
	}
	mw_ring_close(ring);
	return true;
}

int64_t mw_custom_enter(struct mw_custom_call *call, const struct mw_hook_site *site)
{
	const struct mw_custom_hook *hook = (const struct mw_custom_hook *)site->data;
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	struct mw_agent_thread *thread = mw_thread_at_home(shared);

	if (MW_UNLIKELY(!hook->is_plain || !thread || thread->custom[INNERMOST] ||
			mw_control.sample_bytes))
		return enter_any(call);

	const uint64_t value = read_operand(call, hook->values[0].operands[0]);

	if (hook->action == MW_CUSTOM_RELEASE)
		return !value || log_plain_release(shared, thread, call, hook->id, value)
			       ? JUMP_ON
			       : enter_any(call);
	if (MW_UNLIKELY(hook->stack_bytes == MW_CUSTOM_STACK_UNKNOWN))
		return enter_any(call);
	call->words[1 + MW_CUSTOM_SIZE_VALUE] = value;
	call->outer = 0;
	call->logged = thread->custom[LOGGED];
	call->seed = mw_control.seed;
	thread->custom[INNERMOST] = (uintptr_t)call;
	return hook->stack_bytes;
}

void mw_custom_leave(struct mw_custom_call *call)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);
	struct mw_agent_thread *thread = mw_thread_at_home(shared);

	if (MW_UNLIKELY(!hook_of(call)->is_plain || !thread || call->outer ||
			call->seed != mw_control.seed || call->logged != thread->custom[LOGGED] ||
			mw_control.sample_bytes ||
			call->words[1 + MW_CUSTOM_SIZE_VALUE] >> BRIEF_SIZE_BITS)) {
		leave_any(call);
		return;
	}
	thread->custom[INNERMOST] = 0;
	thread->custom[LOGGED]++;

	const struct mw_caller caller = caller_of(call);
	struct mw_thread_ring *ring = mw_ring_open(shared, thread, caller.sp);

	if (MW_UNLIKELY(!ring))
		return;

	const uint32_t slot = mw_ring_stack(shared, ring, &caller);

	if (MW_LIKELY(slot != MW_NO_SLOT))
		mw_ring_put(
			shared, ring, call->result,
			mw_tag_with_slot(MW_RECORD_CUSTOM, MW_CUSTOM_BRIEF_ALLOC, slot,
					 hook_of(call)->id | call->words[1 + MW_CUSTOM_SIZE_VALUE]
								     << MW_BRIEF_ID_BITS),
			NULL, 0);
	mw_ring_close(ring);
}

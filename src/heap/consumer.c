#include "heap/consumer.h"

#include "arch/inject.h"
#include "heap/outer.h"
#include "heap/rules.h"
#include "heap/threads.h"
#include "unwind/scripts.h"
#include "unwind/walk.h"

struct mw_consumer {
	struct mw_ring_reader reader;
	struct mw_injection *injection;
	struct mw_heap_python *python;
	struct mw_rings *rings;
	struct mw_rules rules;
	struct mw_map children_rules;
	struct mw_outer outer;
	struct mw_trail trail;
	struct mw_frame_holds
		sent_calls; /* The Python frames that the agent will not send again. */
	struct mw_thread_keys threads;
	struct mw_calls calls[MW_STREAM_COUNT];
};

static struct mw_consumer *consumer_of(struct mw_ring_reader *reader)
{
	return (struct mw_consumer *)reader;
}

static struct mw_image *image_of(struct mw_ring_reader *reader)
{
	return consumer_of(reader)->injection->target->image;
}

static int32_t find_thread(struct mw_ring_reader *reader, uint64_t key)
{
	struct mw_consumer *consumer = consumer_of(reader);

	return mw_thread_keys_find(&consumer->threads, key, consumer->injection->target->pid);
}

static mw_stack_id intern(struct mw_ring_reader *reader, const uint64_t *returns, size_t count)
{
	if (count && (returns[count - 1] & MW_OUTER_TAG) == MW_OUTER_TAG)
		return mw_image_intern_within(image_of(reader), returns, count - 1,
					      (mw_stack_id)returns[count - 1]);
	return mw_image_intern(image_of(reader), returns, count);
}

/* A runtime may count on seeing its collector call malloc, so every call must be unwound. */
static bool keeps_outer_stacks(const struct mw_consumer *consumer)
{
	const struct mw_calls *heap = &consumer->calls[MW_STREAM_HEAP];

	return !heap->sample_bytes && !heap->muted;
}

static bool must_wait(struct mw_consumer *consumer)
{
	return consumer->rules.has_stack_switch ||
	       mw_image_has_stacked_scripts(image_of(&consumer->reader));
}

static mw_stack_id unwind(struct mw_ring_reader *reader, int32_t tid,
			  const struct mw_unwind_request *request)
{
	struct mw_consumer *consumer = consumer_of(reader);
	struct mw_trail *trail = keeps_outer_stacks(consumer) ? &consumer->trail : NULL;
	mw_stack_id stack =
		mw_rules_answer(&consumer->rules, image_of(reader), tid, request, trail);

	if (trail && (request->is_outer || trail->is_collecting))
		mw_outer_set_collecting(&consumer->outer, trail->is_collecting);
	if (trail && request->is_outer && !request->copy_bytes)
		mw_outer_add(&consumer->outer, request->pc, request->sp, trail, stack);
	MW_STORE(consumer->injection->shared->must_wait, must_wait(consumer), RELAXED);
	return stack;
}

static bool frees_again(struct mw_ring_reader *reader, uint64_t pc)
{
	return mw_allocators_free_again(mw_image_code_at(image_of(reader), pc - 1), pc - 1);
}

static void start_python(struct mw_ring_reader *reader)
{
	mw_heap_python_start(consumer_of(reader)->python, consumer_of(reader)->injection);
}

static mw_frame_id name_call(struct mw_ring_reader *reader, const struct mw_symbol *call)
{
	const struct mw_consumer *consumer = consumer_of(reader);

	return mw_heap_python_frame(consumer->python, consumer->injection, call);
}

static mw_stack_id merge(struct mw_ring_reader *reader, const uint64_t *returns, size_t count,
			 struct mw_script_calls calls)
{
	return mw_image_intern_calls(image_of(reader), returns, count, calls);
}

struct mw_consumer *mw_consumer_new(struct mw_injection *injection, struct mw_heap_python *python,
				    struct mw_custom *custom)
{
	struct mw_consumer *consumer = mw_alloc(1, sizeof(*consumer));

	consumer->reader = (struct mw_ring_reader){
		.thread = find_thread,
		.intern = intern,
		.unwind = unwind,
		.frees_again = frees_again,
		.heap = &consumer->calls[MW_STREAM_HEAP],
		.python_started = start_python,
		.name_call = name_call,
		.merge = merge,
	};
	consumer->python = python;
	consumer->injection = injection;
	consumer->rings = mw_rings_new(injection->shared, &consumer->reader);
	mw_rules_init(&consumer->rules, injection->shared);
	consumer->outer.table = &injection->shared->outer;
	for (size_t i = 0; i < MW_STREAM_COUNT; i++)
		consumer->calls[i] =
			(struct mw_calls){ .feed = injection->feed,
					   .sample_bytes = injection->options.sample_bytes,
					   .marks = injection->shared->marks };
	if (injection->options.sized_sample_bytes)
		consumer->reader.older =
			mw_older_blocks_new(injection->feed, injection->target->pid,
					    injection->options.sized_sample_bytes);
	if (custom)
		consumer->reader.space = mw_custom_space_new(
			custom, mw_calls_sampler(&consumer->calls[MW_STREAM_CUSTOM]));
	return consumer;
}

void mw_consumer_free(struct mw_consumer *consumer)
{
	if (!consumer)
		return;
	mw_custom_space_free(consumer->reader.space);
	for (size_t i = 0; i < MW_STREAM_COUNT; i++)
		mw_calls_release(&consumer->calls[i]);
	mw_thread_keys_release(&consumer->threads);
	mw_rules_release(&consumer->rules);
	mw_map_clear(&consumer->children_rules);
	mw_stacks_release_frames(consumer->injection->feed->stacks, &consumer->sent_calls);
	MW_VEC_FREE(&consumer->trail.checks);
	mw_older_blocks_free(consumer->reader.older);
	mw_rings_free(consumer->rings);
	free(consumer);
}

/* Custom allocators keep their stacks for the whole run. */
static void limit_frames(struct mw_consumer *consumer)
{
	if (consumer->reader.space || !mw_image_limit_frames(image_of(&consumer->reader)))
		return;

	struct mw_stacks *stacks = consumer->injection->feed->stacks;

	mw_outer_clear(&consumer->outer);
	mw_rings_forget_callers(consumer->rings);
	mw_rings_forget_stacks(consumer->rings);
	mw_stacks_release_frames(stacks, &consumer->sent_calls);
	mw_rings_hold_calls(consumer->rings, stacks, &consumer->sent_calls);
}

struct mw_drained mw_consumer_drain(struct mw_consumer *consumer, enum mw_drain_extent extent)
{
	const struct mw_drained drained =
		mw_rings_drain(consumer->rings, consumer->injection->target->pid, extent);

	if (consumer->reader.older)
		mw_older_blocks_send(consumer->reader.older);
	limit_frames(consumer);
	return drained;
}

void mw_consumer_save_rules(struct mw_consumer *child, struct mw_consumer *parent)
{
	if (!must_wait(child))
		mw_rules_save(&child->rules, &parent->children_rules);
}

/* Without rules, an agent waits at its first call, and so learns whether it always must. */
void mw_consumer_restore_rules(struct mw_consumer *child, struct mw_consumer *parent)
{
	if (!must_wait(parent))
		mw_rules_restore(&child->rules, image_of(&child->reader), &parent->children_rules);
}

void mw_consumer_mute_heap(struct mw_consumer *consumer)
{
	consumer->calls[MW_STREAM_HEAP].muted = true;
	mw_outer_clear(&consumer->outer);
}

void mw_consumer_pass_brk(struct mw_consumer *consumer, struct mw_brk_sink *sink)
{
	consumer->reader.brk = sink;
	MW_STORE(consumer->injection->shared->may_log_brk, sink != NULL, RELAXED);
}

void mw_consumer_thread(struct mw_consumer *consumer, pid_t tid, bool alive)
{
	uint64_t key = 0;

	/* Pending records go to the key's old thread; later ones need a new sequence number. */
	mw_consumer_drain(consumer, MW_DRAIN_ALL);
	if (alive)
		mw_thread_keys_add(&consumer->threads, tid,
				   mw_injector_native()->thread_pointer(tid));
	else if ((key = mw_thread_keys_remove(&consumer->threads, tid)))
		mw_rings_retire(consumer->rings, key);
	__atomic_fetch_add(&consumer->injection->shared->sequence, 1, __ATOMIC_SEQ_CST);
}

void mw_consumer_forget_code(struct mw_consumer *consumer, uint64_t addr, uint64_t len_bytes)
{
	mw_outer_clear(&consumer->outer);
	mw_rings_forget_callers(consumer->rings);
	if (mw_rules_forget(&consumer->rules, addr, len_bytes))
		mw_rings_forget_stacks(consumer->rings);
}

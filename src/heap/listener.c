#include "heap/listener.h"

#include "arch/inject.h"
#include "heap/rules.h"
#include "heap/threads.h"
#include "unwind/walk.h"

struct mw_listener {
	struct mw_ring_reader reader;
	const struct mw_injection *process;
	const struct mw_allocators *allocators;
	struct mw_named *named;
	struct mw_ring *ring;
	struct mw_rules rules;
	struct mw_threads threads;
	struct mw_calls calls[MW_STREAM_COUNT];
};

static struct mw_listener *listener_of(struct mw_ring_reader *reader)
{
	return (struct mw_listener *)reader;
}

static struct mw_image *image_of(struct mw_ring_reader *reader)
{
	return listener_of(reader)->process->target->image;
}

static int32_t find_thread(struct mw_ring_reader *reader, uint64_t key)
{
	struct mw_listener *listener = listener_of(reader);

	return mw_threads_find(&listener->threads, key, listener->process->target->pid);
}

static mw_stack_id intern(struct mw_ring_reader *reader, const uint64_t *returns, size_t count)
{
	return mw_image_intern(image_of(reader), returns, count);
}

static mw_stack_id unwind(struct mw_ring_reader *reader, int32_t tid, const struct mw_ask *ask)
{
	return mw_rules_answer(&listener_of(reader)->rules, image_of(reader), tid, ask);
}

static bool frees_again(struct mw_ring_reader *reader, uint64_t pc)
{
	return mw_allocators_free_again(listener_of(reader)->allocators,
					mw_image_code_at(image_of(reader), pc - 1), pc - 1);
}

static void take_named(struct mw_ring_reader *reader, struct mw_event *event, const uint64_t *words,
		       uint32_t count)
{
	struct mw_listener *listener = listener_of(reader);

	if (listener->named)
		mw_named_record(listener->named, &listener->calls[MW_STREAM_NAMED], event, words,
				count);
}

struct mw_listener *mw_listener_new(const struct mw_injection *process,
				    const struct mw_allocators *allocators, struct mw_named *named)
{
	struct mw_listener *listener = mw_alloc(1, sizeof(*listener));

	listener->reader = (struct mw_ring_reader){ find_thread, intern,
						    unwind,      frees_again,
						    take_named,  &listener->calls[MW_STREAM_HEAP] };
	listener->process = process;
	listener->allocators = allocators;
	listener->named = named;
	listener->ring = mw_ring_new(process->shared, &listener->reader);
	listener->rules.table = process->shared->rules;
	for (size_t i = 0; i < MW_STREAM_COUNT; i++)
		listener->calls[i] =
			(struct mw_calls){ .feed = process->feed,
					   .sample_bytes = process->options->sample_bytes,
					   .marks = process->shared->marks };
	if (!process->options->malloc)
		mw_listener_mute_heap(listener);
	return listener;
}

void mw_listener_free(struct mw_listener *listener)
{
	if (!listener)
		return;
	if (listener->named)
		mw_named_end(listener->named, &listener->calls[MW_STREAM_NAMED]);
	for (size_t i = 0; i < MW_STREAM_COUNT; i++)
		mw_calls_release(&listener->calls[i]);
	mw_threads_release(&listener->threads);
	mw_rules_release(&listener->rules);
	mw_ring_free(listener->ring);
	free(listener);
}

struct mw_drained mw_listener_drain(struct mw_listener *listener)
{
	return mw_ring_drain(listener->ring, listener->process->target->pid);
}

void mw_listener_mute_heap(struct mw_listener *listener)
{
	listener->calls[MW_STREAM_HEAP].muted = true;
}

void mw_listener_thread(struct mw_listener *listener, pid_t tid, bool alive)
{
	uint64_t key = 0;

	/* What waits must go to the thread that had the key, and nothing more under its turn. */
	mw_listener_drain(listener);
	if (alive)
		mw_threads_add(&listener->threads, tid, mw_injector_native()->thread_pointer(tid));
	else if ((key = mw_threads_remove(&listener->threads, tid)))
		mw_ring_retire(listener->ring, key);
	__atomic_fetch_add(&listener->process->shared->turn, 1, __ATOMIC_SEQ_CST);
}

void mw_listener_forget_code(struct mw_listener *listener, uint64_t addr, uint64_t len_bytes)
{
	mw_ring_forget_callers(listener->ring);
	if (mw_rules_forget(&listener->rules, addr, len_bytes))
		mw_ring_forget_stacks(listener->ring);
}

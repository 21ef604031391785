/* The agent's state for each thread, found by its thread pointer, and the sampler. */
#include "agent/python.h"

#define LOG_FRACTION_BITS 24
#define LN_2 UINT64_C(0xb17217f7) /* Times 2^32. */
#define MAX_PYTHON_LOOKS 10000    /* A program may load Python and never start it. */

struct mw_control mw_control;

static uint64_t own_key(void)
{
	bool has_tls = mw_control.has_tls;
	uint64_t key = has_tls ? mw_cpu_thread_pointer() : mw_cpu_early_thread_pointer();

	if (key && !has_tls)
		mw_control.has_tls = true;
	return key ? key : MW_THREAD_BARE;
}

struct mw_agent_thread *mw_thread_find(struct mw_shared_memory *shared)
{
	uint64_t key = own_key();
	const uint32_t tries =
		mw_is_mapped(shared, sizeof(*shared)) ? MW_THREAD_TRIES : MW_FIRST_THREAD_TRIES;

	for (uint32_t step = 0; step < tries; step++) {
		uint64_t found = MW_LOAD(mw_thread_entry(shared, key, step)->key, RELAXED);

		if (found == key)
			return mw_thread_entry(shared, key, step);
		if (!found)
			break;
	}
	for (uint32_t step = 0; step < MW_THREAD_TRIES; step++) {
		if (step == MW_FIRST_THREAD_TRIES && !mw_grow_if_able(shared, key, sizeof(*shared)))
			break;

		struct mw_agent_thread *thread = mw_thread_entry(shared, key, step);
		uint64_t found = MW_LOAD(thread->key, RELAXED);

		if (found <= MW_THREAD_GONE &&
		    __atomic_compare_exchange_n(&thread->key, &found, key, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return thread;
	}
	__atomic_fetch_add(&shared->lost, 1, __ATOMIC_RELAXED);
	return NULL;
}

/* splitmix64 */
static uint64_t next_random(struct mw_agent_thread *thread)
{
	uint64_t value = thread->random += MW_SPREAD;

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

/* -log2(value / 2^64) in fixed point: each squaring of the mantissa yields a bit. */
static uint64_t negative_log2(uint64_t value)
{
	unsigned zeros = (unsigned)__builtin_clzll(value);
	uint64_t mantissa = value << zeros >> 32;
	uint64_t fraction = 0;

	for (int i = 0; i < LOG_FRACTION_BITS; i++) {
		uint64_t square = mantissa * mantissa;
		uint64_t bit = square >> 63;

		fraction = fraction << 1 | bit;
		mantissa = square >> (31 + bit);
	}
	return ((uint64_t)(zeros + 1) << LOG_FRACTION_BITS) - fraction;
}

/* Exponential, rounded up: a block of Z bytes then reaches it with chance 1 - e^(-Z/R). */
int64_t mw_sample_gap(struct mw_agent_thread *thread)
{
	if (!thread->random)
		thread->random = __atomic_add_fetch(&mw_control.seed, 1, __ATOMIC_RELAXED);

	uint64_t means = negative_log2(next_random(thread) | 1) * LN_2 >> 32;

	return (int64_t)((unsigned __int128)means * mw_control.sample_bytes >> LOG_FRACTION_BITS) +
	       1;
}

bool mw_sample_draw(struct mw_agent_thread *thread, enum mw_stream stream, uint64_t size_bytes)
{
	/* Gaps have no memory, so each call may draw its own, and then the next comes here too. */
	if (MW_UNLIKELY(MW_LOAD(mw_control.python.is_awaited, RELAXED)) &&
	    !thread->until_sample[stream] && mw_control.python.looks++ < MAX_PYTHON_LOOKS) {
		mw_python_watch_start(thread);
		return size_bytes >= (uint64_t)mw_sample_gap(thread);
	}
	if (!thread->until_sample[stream]) {
		int64_t first = mw_sample_gap(thread);

		if (size_bytes < (uint64_t)first) {
			thread->until_sample[stream] = first - (int64_t)size_bytes;
			return false;
		}
	}
	thread->until_sample[stream] = mw_sample_gap(thread);
	return true;
}

void mw_sample_mark(uint64_t addr)
{
	struct mw_shared_memory *shared = MW_LOAD(mw_control.shared, RELAXED);

	if (mw_control.sample_bytes && shared)
		mw_mark_add(shared->marks, addr, 1);
}

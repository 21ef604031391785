/* The target may write anything into the memory that it shares with the tracer. */
#include <sys/mman.h>

#include "heap/custom/record.h"
#include "heap/rings.h"
#include "targets.h"
#include "util/alloc.h"

#define PID 7
#define SAMPLE_BYTES 4096

static const uint32_t used_rings[] = { 0, 1, MW_WIDE_RINGS, MW_RINGS - 1 };

/* The input is a series of these, each followed by its words. */
struct burst {
	uint8_t ring, words;
	int8_t head_error; /* How far the head is from the truth. */
	uint8_t then;      /* enum action */
};

enum action {
	DRAIN = 1,
	RETIRE = 2,
	FORGET = 4
};

static int32_t thread(struct mw_ring_reader *reader, uint64_t key)
{
	(void)reader;
	return PID + (int32_t)(key % MW_COUNT(used_rings));
}

static mw_stack_id intern(struct mw_ring_reader *reader, const uint64_t *returns, size_t count)
{
	uint64_t hash = mw_hash_bytes(returns, count * sizeof(*returns));

	return mw_stacks_add_label(reader->heap->feed->stacks, hash % 2 ? "[odd]" : "[even]");
}

static mw_stack_id unwind(struct mw_ring_reader *reader, int32_t tid,
			  const struct mw_unwind_request *request)
{
	(void)tid;
	return intern(reader, &request->pc, 1);
}

static bool frees_again(struct mw_ring_reader *reader, uint64_t pc)
{
	(void)reader;
	return pc % 2;
}

static void python_started(struct mw_ring_reader *reader)
{
	(void)reader;
}

static mw_frame_id name_call(struct mw_ring_reader *reader, const struct mw_symbol *call)
{
	const struct mw_frame frame = { .language = MW_PYTHON, .symbols = call, .symbol_count = 1 };

	return mw_stacks_add_frame(reader->heap->feed->stacks, &frame);
}

static mw_stack_id merge(struct mw_ring_reader *reader, const uint64_t *returns, size_t count,
			 struct mw_script_calls calls)
{
	return calls.count ? intern(reader, &calls.items[calls.count - 1].anchor, 1)
			   : intern(reader, returns, count);
}

static void write_burst(struct mw_shared_memory *shared, struct burst burst, struct mw_bytes *input)
{
	uint32_t ring = used_rings[burst.ring % MW_COUNT(used_rings)];
	uint32_t *head = &mw_ring_at(shared, ring)->head;
	uint64_t word = 0;

	for (unsigned i = 0; i < burst.words && fuzz_take(input, &word, sizeof(word)); i++)
		mw_words_of_ring(mw_ring_at(shared, ring))[(*head)++ % mw_ring_words(ring)] = word;
	*head += (uint32_t)burst.head_error;
}

static void act(struct mw_rings *rings, struct burst burst)
{
	if (burst.then & DRAIN)
		mw_rings_drain(rings, PID, MW_DRAIN_SOME);
	if (burst.then & RETIRE)
		mw_rings_retire(rings, burst.ring);
	if (burst.then & FORGET) {
		mw_rings_forget_callers(rings);
		mw_rings_forget_stacks(rings);
	}
}

/* Four bytes come first: whether to sample, and the three counters. */
void fuzz_fill_ring(struct mw_bytes input, const struct mw_feed *feed)
{
	struct burst burst;
	struct mw_shared_memory *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		abort();

	MW_SCOPED(mw_specs) specs = mw_specs_new();
	struct mw_custom *custom = mw_custom_new(feed, specs, false);
	struct mw_calls heap = { .feed = feed, .marks = shared->marks };
	struct mw_ring_reader reader = { .thread = thread,
					 .intern = intern,
					 .unwind = unwind,
					 .frees_again = frees_again,
					 .space = mw_custom_space_new(custom, NULL),
					 .heap = &heap,
					 .python_started = python_started,
					 .name_call = name_call,
					 .merge = merge };
	struct mw_rings *rings = mw_rings_new(shared, &reader);
	uint8_t start[4] = { 0 };

	fuzz_take(&input, start, sizeof(start));
	heap.sample_bytes = start[0] % 2 ? SAMPLE_BYTES : 0;
	shared->rings_used = start[1];
	shared->spares_used = start[2];
	shared->sequence = start[3];
	mw_sink_put(feed->sink, &(struct mw_event){ .kind = MW_EV_MEASURE, .metric = MW_HEAP });
	while (fuzz_take(&input, &burst, sizeof(burst))) {
		write_burst(shared, burst, &input);
		act(rings, burst);
	}
	mw_rings_drain(rings, PID, MW_DRAIN_ALL);
	mw_rings_free(rings);
	mw_custom_space_free(reader.space);
	mw_custom_free(custom);
	mw_calls_release(&heap);
	munmap(shared, sizeof(*shared));
}

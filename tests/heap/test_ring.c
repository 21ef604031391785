/* The reader of rings, on records written by hand, and the pacing of their writers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/mman.h>

#include "core/snapshot.h" /* No name of the agent's may clash with the core's. */
#include "heap/backlog.h"
#include "heap/rings.h"
#include "util/alloc.h"
#include "util/clock.h"

#define NARROW MW_WIDE_RINGS

static struct mw_shared_memory *shared;
static struct mw_rings *rings;
static struct mw_event events[8];
static size_t event_count;

static void take(struct mw_sink *sink, const struct mw_event *event)
{
	(void)sink;
	events[event_count++ % MW_COUNT(events)] = *event;
}

static int32_t thread(struct mw_ring_reader *reader, uint64_t key)
{
	(void)reader;
	return (int32_t)key;
}

/* The id of a stack spells its frames as digits, innermost first. */
static mw_stack_id intern(struct mw_ring_reader *reader, const uint64_t *returns, size_t count)
{
	mw_stack_id id = 0;

	(void)reader;
	for (size_t i = 0; i < count; i++)
		id = id * 10 + (mw_stack_id)returns[i];
	return id;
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
	return pc == 0;
}

static int set_up(void **state)
{
	static struct mw_sink sink = { take };
	static struct mw_feed feed = { .sink = &sink };
	static struct mw_calls calls = { .feed = &feed };
	static struct mw_ring_reader reader = { .thread = thread,
						.intern = intern,
						.unwind = unwind,
						.frees_again = frees_again,
						.heap = &calls };

	(void)state;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	shared->sequence = 1;
	shared->rings_used = NARROW + 1;
	rings = mw_rings_new(shared, &reader);
	event_count = 0;
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	mw_rings_free(rings);
	return munmap(shared, sizeof(*shared));
}

static void put(uint32_t ring, uint64_t first, uint64_t second)
{
	uint32_t at = mw_ring_at(shared, ring)->head % mw_ring_words(ring);

	mw_words_of_ring(mw_ring_at(shared, ring))[at] = first;
	mw_words_of_ring(mw_ring_at(shared, ring))[at + 1] = second;
	mw_ring_at(shared, ring)->head += 2;
}

static void take_sequence(uint32_t ring)
{
	put(ring, 100 + ring, mw_tag(MW_RECORD_SEQUENCE, 0, ++shared->sequence));
}

static void allocate(uint32_t ring, uint64_t addr, unsigned slot)
{
	put(ring, addr, mw_tag_with_slot(MW_RECORD_ALLOC, MW_OP_MALLOC, slot, 1));
}

static uint64_t stack_tag(unsigned slot, uint64_t kept, uint64_t count)
{
	return mw_tag_with_slot(MW_RECORD_STACK, 0, slot, kept << MW_TAG_KEPT_SHIFT | count);
}

static void rings_merge_by_sequence(void **state)
{
	const uint32_t writers[] = { NARROW, 0, 1, 0, NARROW };

	(void)state;
	for (size_t i = 0; i < MW_COUNT(writers); i++) {
		take_sequence(writers[i]);
		allocate(writers[i], i, 0);
	}
	mw_rings_drain(rings, 1, MW_DRAIN_ALL);
	assert_int_equal(event_count, MW_COUNT(writers));
	for (size_t i = 0; i < MW_COUNT(writers); i++) {
		assert_int_equal(events[i].block.addr, i);
		assert_int_equal(events[i].tid, 100 + writers[i]);
	}
}

static void a_routine_drain_stops_early_and_keeps_the_order(void **state)
{
	const uint32_t writers = 3;
	size_t sent = 0, drains = 0;

	(void)state;
	for (uint32_t turn = 0; turn < 4 * writers; turn++) {
		take_sequence(turn % writers);
		for (uint32_t i = 1; i < MW_WIDE_RING_WORDS / MW_RECORD_WORDS / 5; i++)
			allocate(turn % writers, sent++, 0);
	}
	for (bool is_left = true; is_left; drains++) {
		const size_t before = event_count;

		is_left = mw_rings_drain(rings, 1, MW_DRAIN_SOME).filling;
		assert_in_range(event_count - before, 0, sent / 3);
		assert_int_equal(events[(event_count - 1) % MW_COUNT(events)].block.addr,
				 event_count - 1);
	}
	assert_int_equal(event_count, sent);
	assert_in_range(drains, 4, 16);
	assert_false(shared->draining);
}

static void a_descheduled_writer_holds_up_nobody(void **state)
{
	uint64_t early_sequence = ++shared->sequence;

	(void)state;
	take_sequence(1);
	allocate(1, 10, 0);
	mw_rings_drain(rings, 1, MW_DRAIN_ALL);
	assert_int_equal(event_count, 1);
	take_sequence(1);
	allocate(1, 30, 0);
	put(0, 100, mw_tag(MW_RECORD_SEQUENCE, 0, early_sequence));
	allocate(0, 20, 0);
	mw_rings_drain(rings, 1, MW_DRAIN_ALL);
	assert_int_equal(events[1].block.addr, 20);
	assert_int_equal(events[2].block.addr, 30);
}

static void a_stack_builds_on_the_last_across_the_end_of_the_ring(void **state)
{
	(void)state;
	while (mw_ring_at(shared, NARROW)->head < MW_NARROW_RING_WORDS - 4)
		take_sequence(NARROW);
	mw_rings_drain(rings, 1, MW_DRAIN_ALL);
	put(NARROW, 0xa, stack_tag(5, 0, 3));
	put(NARROW, 1, 2);
	put(NARROW, 3, 0);
	put(NARROW, 0xb, stack_tag(6, 2, 2));
	put(NARROW, 4, 5);
	allocate(NARROW, 1, 5);
	allocate(NARROW, 2, 6);
	assert_false(mw_rings_drain(rings, 1, MW_DRAIN_ALL).corrupt);
	assert_int_equal(events[0].stack, 321);
	assert_int_equal(events[1].stack, 5421);
}

static void a_quiet_drain_leaves_the_giving_of_room_to_the_next(void **state)
{
	struct mw_thread_ring *ring = mw_ring_at(shared, 0);
	const size_t count = 2000;

	(void)state;
	take_sequence(0);
	for (size_t i = 1; i <= count; i++)
		allocate(0, i, 0);
	ring->waiting = 1;
	assert_true(mw_rings_drain(rings, 1, MW_DRAIN_AHEAD).filling);
	assert_in_range(event_count, 1, count - 1);
	mw_rings_drain(rings, 1, MW_DRAIN_QUIETLY);
	assert_int_equal(event_count, count);
	assert_int_equal(ring->tail, 0);
	assert_int_equal(ring->waiting, 1);
	assert_true(mw_rings_drain(rings, 1, MW_DRAIN_SOME).waited);
	assert_int_equal(ring->tail, ring->head);
	assert_int_equal(ring->waiting, 0);
}

static void a_quiet_drain_answers_a_thread_that_waits_for_its_stack(void **state)
{
	struct mw_thread_ring *ring = mw_ring_at(shared, 0);

	(void)state;
	take_sequence(0);
	put(0, 1, mw_tag(MW_RECORD_REQUEST, MW_REQUEST_NATIVE, 0));
	put(0, 2, 3);
	put(0, 4, 0);
	ring->waiting = 1;
	mw_rings_drain(rings, 1, MW_DRAIN_AHEAD);
	assert_int_equal(ring->tail, ring->head);
	assert_int_equal(ring->waiting, 0);
}

static void writers_are_paced_only_while_children_start(void **state)
{
	const struct mw_drained filling = { .any = true, .filling = true };
	const struct mw_drained waited = { .any = true, .waited = true };
	const uint64_t now_ns = 100 * MW_SECOND;
	struct mw_backlog backlog = { 0 };

	(void)state;
	mw_backlog_note_fork(&backlog, shared, now_ns);
	mw_backlog_note_drain(&backlog, shared, waited, now_ns, now_ns);
	assert_int_equal(shared->window_words, 0);
	mw_backlog_note_drain(&backlog, shared, filling, now_ns, now_ns);
	assert_int_not_equal(shared->window_words, 0);
	mw_backlog_note_drain(&backlog, shared, filling, now_ns, now_ns + 50 * MW_MS);
	assert_int_equal(shared->window_words, 0);
}

static void forks_do_not_put_off_the_turn_of_paced_writers(void **state)
{
	const struct mw_drained filling = { .any = true, .filling = true };
	const struct mw_drained quiet = { .any = true, .was_quiet = true };
	const uint64_t start_ns = 100 * MW_SECOND;
	struct mw_backlog backlog = { 0 };
	uint64_t now_ns = start_ns;

	(void)state;
	mw_backlog_note_drain(&backlog, shared, filling, now_ns, now_ns);
	for (; now_ns < start_ns + 20 * MW_MS; now_ns += MW_MS) {
		mw_backlog_note_fork(&backlog, shared, now_ns);
		mw_backlog_note_drain(&backlog, shared, quiet, now_ns, now_ns);
		assert_int_equal(mw_backlog_extent(&backlog, start_ns), MW_DRAIN_AHEAD);
	}
	assert_int_equal(mw_backlog_extent(&backlog, now_ns), MW_DRAIN_SOME);
}

static void each_bad_record_ends_the_reading(void **state)
{
	const uint64_t tags[] = {
		mw_tag(MW_RECORD_NONE, 0, 0),
		mw_tag(MW_RECORD_SEQUENCE, 0, 1),
		mw_tag(MW_RECORD_FREE, MW_OP_MMAP, 0),
		mw_tag(MW_RECORD_REQUEST, 0, 0),
		mw_tag_with_slot(MW_RECORD_ALLOC, MW_OP_MALLOC, MW_SLOT_CALLER, 1),
		mw_tag_with_slot(MW_RECORD_ODD_ALLOC, MW_OP_COUNT, 0, 0),
		mw_tag_with_slot(MW_RECORD_CUSTOM, 0, 0, MW_MAX_WORDS + 1),
		stack_tag(0, 1, 0),
		stack_tag(0, 0, 3),
		stack_tag(MW_SLOT_REQUESTED, 0, 0),
	};

	for (size_t i = 0; i < MW_COUNT(tags); i++) {
		take_sequence(0);
		put(0, 1, tags[i]);
		allocate(0, 1, 0);
		assert_true(mw_rings_drain(rings, 1, MW_DRAIN_ALL).corrupt);
		assert_true(mw_rings_drain(rings, 1, MW_DRAIN_ALL).corrupt);
		assert_int_equal(event_count, 0);
		tear_down(state);
		set_up(state);
	}
	mw_ring_at(shared, 0)->head = MW_WIDE_RING_WORDS + 2;
	assert_true(mw_rings_drain(rings, 1, MW_DRAIN_ALL).corrupt);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(rings_merge_by_sequence, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_routine_drain_stops_early_and_keeps_the_order,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_descheduled_writer_holds_up_nobody, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			a_stack_builds_on_the_last_across_the_end_of_the_ring, set_up, tear_down),
		cmocka_unit_test_setup_teardown(forks_do_not_put_off_the_turn_of_paced_writers,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			a_quiet_drain_answers_a_thread_that_waits_for_its_stack, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_quiet_drain_leaves_the_giving_of_room_to_the_next,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(writers_are_paced_only_while_children_start, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(each_bad_record_ends_the_reading, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "measure/first_touch.h"

#define PAGE UINT64_C(4096)
#define TABLE UINT64_C(512) /* Pages that one page table covers. */
#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

/* Pairs of page numbers. */
#define SCAN(touches, ...)                                                                         \
	scan(touches, (const uint64_t[]){ __VA_ARGS__ },                                           \
	     sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

enum {
	FILL = 1,
	NO_STACK,
	A,
	B,
	OWNERS
};

static int setup(void **state)
{
	const struct mw_touch_map empty = { .page_bytes = PAGE,
					    .kernel_fill = FILL,
					    .no_stack = NO_STACK };

	*state = mw_copy(&empty, 1, sizeof(empty));
	return 0;
}

static int teardown(void **state)
{
	mw_touch_map_release(*state);
	free(*state);
	return 0;
}

static void scan(struct mw_touch_map *touches, const uint64_t *pages, size_t count)
{
	mw_page_runs resident = { 0 };

	for (size_t i = 0; i < count; i += 2)
		mw_page_runs_append(&resident, pages[i] * PAGE, pages[i + 1] * PAGE, 0);
	mw_touch_map_settle(touches, &resident);
	MW_VEC_FREE(&resident);
}

static void fault(struct mw_touch_map *touches, uint64_t page, mw_stack_id stack)
{
	mw_touch_map_fault(touches, page * PAGE + 8, stack, 1);
}

static uint64_t gained(struct mw_touch_map *touches, mw_stack_id stack)
{
	return mw_map_put(&touches->gained, stack)->number / PAGE;
}

static uint64_t held(struct mw_touch_map *touches, mw_stack_id stack)
{
	return gained(touches, stack) - mw_map_put(&touches->lost, stack)->number / PAGE;
}

static void test_one_fault_brings_a_huge_page_and_no_more(void **state)
{
	fault(*state, TABLE + 7, A);
	fault(*state, 2 * TABLE + 1, B);
	SCAN(*state, TABLE, 5 * TABLE);
	assert_int_equal(held(*state, A), TABLE);
	assert_int_equal(held(*state, B), TABLE);
	assert_int_equal(held(*state, FILL), 2 * TABLE);
}

static void test_read_of_the_zero_page_costs_nothing(void **state)
{
	fault(*state, 1, A);
	fault(*state, 2, A);
	fault(*state, 2, B);
	SCAN(*state, 2, 3);
	assert_int_equal(held(*state, A), 0);
	assert_int_equal(held(*state, B), 1);
}

static void test_earlier_pages_are_no_growth(void **state)
{
	struct mw_touch_map *touches = *state;

	mw_page_runs_append(&touches->runs, 0, 10 * PAGE, 0);
	fault(touches, 9, A);
	fault(touches, 10, B);
	SCAN(touches, 5, 12);
	assert_int_equal(held(touches, A), 0);
	assert_int_equal(held(touches, B), 2);
}

static void test_slow_fault_waits_for_later_scans(void **state)
{
	fault(*state, 3, A);
	for (int i = 0; i < 3; i++)
		SCAN(*state, 0, 0);
	SCAN(*state, 3, 4);
	assert_int_equal(held(*state, A), 1);
}

static void test_thinned_samples_stand_for_far_pages(void **state)
{
	struct mw_touch_map *touches = *state;

	touches->unsampled_faults = 10;
	fault(touches, 0, A);
	fault(touches, 10 * TABLE, B);
	SCAN(touches, 0, 1, 2 * TABLE, 2 * TABLE + 4, 10 * TABLE, 10 * TABLE + 1, 20 * TABLE,
	     21 * TABLE);
	assert_int_equal(held(touches, A), 5);
	assert_int_equal(held(touches, B), 1);
	assert_int_equal(held(touches, NO_STACK), TABLE);
}

static void test_released_pages_come_off_told_or_not(void **state)
{
	fault(*state, 0, A);
	SCAN(*state, 0, 100);
	mw_touch_map_drop(*state, 10 * PAGE, 20 * PAGE);
	assert_int_equal(held(*state, A), 90);
	SCAN(*state, 0, 10, 20, 50);
	assert_int_equal(held(*state, A), 40);
	assert_int_equal(gained(*state, A), 100);
}

static void test_pages_between_two_scans_count_in_the_total(void **state)
{
	mw_touch_map_fault(*state, PAGE, A, 61);
	mw_touch_map_drop(*state, 0, 100 * PAGE);
	assert_int_equal(gained(*state, A), 61);
	assert_int_equal(held(*state, A), 0);
}

static void test_moved_pages_keep_their_owner_told_or_not(void **state)
{
	struct mw_touch_map *touches = *state;

	fault(touches, 0, A);
	SCAN(touches, 0, 100);
	mw_touch_map_move(touches, 0, 100 * PAGE, 1000 * PAGE);
	SCAN(touches, 1000, 1100);
	assert_int_equal(gained(touches, A), 100);
	touches->misses_moves = true;
	SCAN(touches, 5000, 5100);
	assert_int_equal(held(touches, A), 100);
	assert_int_equal(held(touches, FILL), 0);
}

static uint64_t random_below(uint64_t limit)
{
	static uint64_t seed;

	return mw_hash(++seed) % limit;
}

static void test_owners_always_add_up_to_what_is_resident(void **state)
{
	struct mw_touch_map *touches = *state;

	for (int round = 0; round < 3000; round++) {
		uint64_t at[6] = { random_below(TABLE) };
		uint64_t sum = 0;

		for (size_t i = 1; i < MW_COUNT(at); i++)
			at[i] = at[i - 1] + random_below(3 * TABLE);
		for (uint64_t left = random_below(9); left; left--)
			fault(touches, random_below(at[5] + 1), A + left % 2);
		touches->unsampled_faults = random_below(2) * random_below(TABLE);
		touches->misses_moves = random_below(2);
		if (round % 3 == 0)
			mw_touch_map_drop(touches, at[1] * PAGE, at[3] * PAGE);
		if (round % 5 == 0)
			mw_touch_map_move(touches, at[0] * PAGE, at[1] * PAGE, at[2] * PAGE);
		scan(touches, at, MW_COUNT(at));
		for (mw_stack_id owner = FILL; owner < OWNERS; owner++)
			sum += held(touches, owner);
		assert_int_equal(sum, at[1] - at[0] + at[3] - at[2] + at[5] - at[4]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_one_fault_brings_a_huge_page_and_no_more),
		TEST(test_read_of_the_zero_page_costs_nothing),
		TEST(test_earlier_pages_are_no_growth),
		TEST(test_slow_fault_waits_for_later_scans),
		TEST(test_thinned_samples_stand_for_far_pages),
		TEST(test_released_pages_come_off_told_or_not),
		TEST(test_pages_between_two_scans_count_in_the_total),
		TEST(test_moved_pages_keep_their_owner_told_or_not),
		TEST(test_owners_always_add_up_to_what_is_resident),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

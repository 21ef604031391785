/* Which writes count as copies, from hand-built faults and scans. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "measure/copy_map.h"

#define PAGE UINT64_C(16384)
#define PAGES 1000

enum {
	NOT_SHARED,
	FIRST,
	SECOND
};

static struct mw_copy_map all_shared(void)
{
	struct mw_copy_map map = { .copies.page_bytes = PAGE };

	mw_page_runs_append(&map.shared, 0, PAGES * PAGE, 0);
	return map;
}

/* The pages below exclusive_count are no longer shared. */
static void settle(struct mw_copy_map *map, uint64_t exclusive_count, uint64_t fault_count)
{
	struct mw_sharing_scan scan = { .fault_count = fault_count };

	mw_page_runs_append(&scan.exclusive, 0, exclusive_count * PAGE, 0);
	mw_page_runs_append(&scan.shared, exclusive_count * PAGE, PAGES * PAGE, 0);
	mw_copy_map_settle(map, &scan);
	MW_VEC_FREE(&scan.exclusive);
	MW_VEC_FREE(&scan.shared);
}

static uint64_t pages_of(const struct mw_map *bytes_by_stack, mw_stack_id stack)
{
	const struct mw_map_slot *slot = mw_map_find(bytes_by_stack, stack);

	return slot ? slot->number / PAGE : 0;
}

static void pages_that_the_other_side_unshared_do_not_count(void **state)
{
	struct mw_copy_map map = all_shared();

	(void)state;
	mw_copy_map_fault(&map, 500 * PAGE + 8, FIRST, 1);
	mw_copy_map_fault(&map, 2000 * PAGE, NOT_SHARED, 61);
	settle(&map, 900, 62);
	assert_int_equal(pages_of(&map.copies.gained, FIRST), 1);
	assert_true(mw_page_runs_hold(&map.copies.runs, 500 * PAGE));
	mw_copy_map_release(&map);
}

static void lost_samples_are_made_up_for_but_not_beyond_the_scan(void **state)
{
	struct mw_copy_map map = all_shared();

	(void)state;
	mw_copy_map_fault(&map, 799 * PAGE, SECOND, 1);
	mw_copy_map_fault(&map, 0, FIRST, 3);
	settle(&map, 800, 5000);
	assert_int_equal(pages_of(&map.copies.gained, FIRST), 600);
	assert_int_equal(pages_of(&map.copies.gained, SECOND), 200);
	mw_copy_map_release(&map);
}

static void a_fault_that_the_scan_overtook_counts_at_the_next(void **state)
{
	struct mw_copy_map map = all_shared();

	(void)state;
	mw_copy_map_fault(&map, 30 * PAGE, FIRST, 61);
	mw_copy_map_fault(&map, 90 * PAGE, SECOND, 61);
	settle(&map, 61, 122);
	settle(&map, 122, 0);
	assert_int_equal(pages_of(&map.copies.gained, FIRST), 61);
	assert_int_equal(pages_of(&map.copies.gained, SECOND), 61);
	mw_copy_map_release(&map);
}

static void copies_are_lost_with_their_pages_and_with_the_last_sharer(void **state)
{
	struct mw_copy_map map = all_shared();

	(void)state;
	mw_copy_map_fault(&map, 0, FIRST, 100);
	settle(&map, 100, 100);
	mw_copy_map_move(&map, 0, 40 * PAGE, 0);
	assert_int_equal(pages_of(&map.copies.lost, FIRST), 40);
	mw_copy_map_fault(&map, 500 * PAGE, SECOND, 100);
	settle(&map, PAGES, 100);
	assert_int_equal(pages_of(&map.copies.lost, FIRST), 100);
	assert_int_equal(pages_of(&map.copies.gained, SECOND), 0);
	mw_copy_map_release(&map);
}

static void faults_that_were_counted_a_scan_early_are_not_lost(void **state)
{
	struct mw_copy_map map = all_shared();

	(void)state;
	mw_copy_map_fault(&map, 0, FIRST, 500);
	settle(&map, 500, 800);
	mw_copy_map_fault(&map, 600 * PAGE, FIRST, 300);
	settle(&map, 800, 0);
	assert_int_equal(pages_of(&map.copies.gained, FIRST), 800);
	mw_copy_map_release(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_that_the_other_side_unshared_do_not_count),
		cmocka_unit_test(lost_samples_are_made_up_for_but_not_beyond_the_scan),
		cmocka_unit_test(a_fault_that_the_scan_overtook_counts_at_the_next),
		cmocka_unit_test(faults_that_were_counted_a_scan_early_are_not_lost),
		cmocka_unit_test(copies_are_lost_with_their_pages_and_with_the_last_sharer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

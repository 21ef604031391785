/* What the core makes of a scan's events: over an exec, a fold and a checkpoint. */
#include "../core/rig.h"
#include "core/checkpoint.h"
#include "core/fold.h"

static struct mw_event scanned(int32_t pid, mw_string_id owner, uint64_t size_bytes, uint64_t count)
{
	return (struct mw_event){ .kind = MW_EV_SCANNED,
				  .metric = MW_HEAP,
				  .pid = pid,
				  .stack = count ? STACK_A : 0,
				  .name = owner,
				  .block = { .size_bytes = size_bytes, .count = count } };
}

static void lose_a_block(struct rig *rig, int32_t pid, uint64_t size_bytes)
{
	spawn(rig, pid, 0, 0);
	allocate(rig, pid, STACK_A, PAGE, size_bytes);
	put_event(rig, scanned(pid, 0, 0, 0));
	put_event(rig, scanned(pid, 0, size_bytes, 1));
}

static void the_owner_is_the_one_that_holds_most_of_all_sizes(void **state)
{
	(void)state;
	RIG();
	const mw_string_id one = mw_stacks_add_string(rig->stacks, "one");
	const mw_string_id other = mw_stacks_add_string(rig->stacks, "other");

	spawn(rig, 1, 0, 0);
	allocate(rig, 1, STACK_A, PAGE, 50);
	allocate(rig, 1, STACK_A, 2 * PAGE, 30);
	allocate(rig, 1, STACK_A, 3 * PAGE, 40);
	assert_false(look(rig)->totals[MW_HEAP].has[MW_AT_LOST]);
	put_event(rig, scanned(1, 0, 0, 0));
	put_event(rig, scanned(1, one, 50, 1));
	put_event(rig, scanned(1, other, 30, 1));
	put_event(rig, scanned(1, other, 40, 1));
	assert_int_equal(look(rig)->sites[0].reach.owner, other);
	assert_int_equal(rig->snapshot->sites[0].reach.owner_bytes, 70);
	assert_true(rig->snapshot->totals[MW_HEAP].has[MW_AT_LOST]);
}

static void a_later_scan_replaces_it_and_an_exec_ends_it(void **state)
{
	(void)state;
	RIG();
	lose_a_block(rig, 1, 100);
	put_event(rig, scanned(1, 0, 0, 0));
	put_event(rig, scanned(1, 0, 100, 1));
	assert_int_equal(look(rig)->totals[MW_HEAP].at[MW_AT_LOST], 100);
	PUT(rig, .kind = MW_EV_EXEC, .pid = 1);
	assert_false(look(rig)->totals[MW_HEAP].has[MW_AT_LOST]);
	assert_int_equal(held(rig, MW_HEAP, STACK_A, MW_AT_LOST), 0);
}

static void processes_that_are_folded_keep_what_they_lost(void **state)
{
	(void)state;
	RIG();
	const int32_t count = 2 * MW_FOLD_AFTER_ENDED;

	for (int32_t pid = 1; pid <= count; pid++) {
		lose_a_block(rig, pid, 10);
		PUT(rig, .kind = MW_EV_EXIT, .pid = pid);
	}
	assert_true(look(rig)->process_count < (size_t)count);
	assert_int_equal(rig->snapshot->totals[MW_HEAP].at[MW_AT_LOST], 10 * count);
	assert_int_equal(rig->snapshot->totals[MW_HEAP].lost_count, count);
}

static void a_checkpoint_restates_it(void **state)
{
	(void)state;
	RIG();
	struct mw_checkpoint *checkpoint = mw_checkpoint_new();
	struct mw_event blocks = scanned(1, 0, 25, 3);
	const struct mw_event events[] = {
		{ .kind = MW_EV_BEGIN },
		{ .kind = MW_EV_MEASURE, .metric = MW_HEAP },
		{ .kind = MW_EV_PROCESS, .pid = 1 },
		scanned(1, 0, 0, 0),
		scanned(1, 0, 25, 2),
	};

	for (size_t i = 0; i < MW_COUNT(events); i++)
		mw_checkpoint_follow(checkpoint, &events[i]);
	blocks.kind = MW_EV_HELD;
	mw_checkpoint_follow(checkpoint, &blocks);
	mw_checkpoint_send(checkpoint, 1, mw_core_sink(rig->core));
	mw_checkpoint_free(checkpoint);
	assert_true(look(rig)->totals[MW_HEAP].has[MW_AT_LOST]);
	assert_int_equal(held(rig, MW_HEAP, STACK_A, MW_AT_END), 75);
	assert_int_equal(held(rig, MW_HEAP, STACK_A, MW_AT_LOST), 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_owner_is_the_one_that_holds_most_of_all_sizes),
		cmocka_unit_test(a_later_scan_replaces_it_and_an_exec_ends_it),
		cmocka_unit_test(processes_that_are_folded_keep_what_they_lost),
		cmocka_unit_test(a_checkpoint_restates_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Metrics that are sampled site by site, observations, and the lives of processes. */
#include "core/fold.h"
#include "core/observations.h"
#include "rig.h"

static void sample(struct rig *rig, enum mw_metric metric, int32_t pid, mw_stack_id stack,
		   int64_t bytes, uint32_t flags)
{
	PUT(rig, .kind = MW_EV_SAMPLE, .metric = metric, .pid = pid, .stack = stack, .flags = flags,
	    .amount.bytes = bytes);
}

static void memory_that_changes_its_kind_in_one_step_makes_no_peak(void **state)
{
	(void)state;
	RIG();
	spawn(rig, 1, 0, 0);
	sample(rig, MW_FOOTPRINT, 1, STACK_A, 10 * MIB, 0);
	sample(rig, MW_FOOTPRINT, 1, STACK_B, 9 * MIB, MW_F_MORE);
	sample(rig, MW_FOOTPRINT, 1, STACK_A, 0, 0);
	assert_int_equal(look(rig)->totals[MW_FOOTPRINT].at[MW_AT_PEAK], 10 * MIB);
	assert_int_equal(held(rig, MW_FOOTPRINT, STACK_A, MW_AT_PEAK), 10 * MIB);
	assert_int_equal(held(rig, MW_FOOTPRINT, STACK_B, MW_AT_END), 9 * MIB);
	assert_false(rig->snapshot->totals[MW_FOOTPRINT].has[MW_AT_TOTAL]);
}

static void a_figure_of_zero_is_not_a_missing_one(void **state)
{
	(void)state;
	RIG();
	spawn(rig, 1, 0, 0);
	assert_false(look(rig)->totals[MW_MEMFILES].has[MW_AT_PEAK]);
	sample(rig, MW_MEMFILES, 0, 0, 0, 0);
	assert_true(look(rig)->totals[MW_MEMFILES].has[MW_AT_PEAK]);
	assert_int_equal(rig->snapshot->site_count, 0);
}

static void what_no_process_holds_outlasts_them_all(void **state)
{
	(void)state;
	RIG(.source = MW_SOURCE_ATTACH);
	spawn(rig, 1, 0, 0);
	sample(rig, MW_MEMFILES, 0, STACK_A, 2 * MIB, 0);
	rig->time_ns = 1000;
	sample(rig, MW_MEMFILES, 0, STACK_A, 5 * MIB, 0);
	for (int32_t pid = 2; pid < 3 * MW_FOLD_AFTER_ENDED; pid++) {
		spawn(rig, pid, 1, MW_F_FORKED);
		sample(rig, MW_MEMFILES, pid, STACK_B, MIB, 0);
		PUT(rig, .kind = MW_EV_EXIT, .pid = pid);
	}
	PUT(rig, .kind = MW_EV_END);
	sample(rig, MW_MEMFILES, 0, STACK_A, 0, 0);
	assert_int_equal(look(rig)->start_bytes[MW_MEMFILES], 2 * MIB);
	assert_int_equal(rig->snapshot->totals[MW_MEMFILES].at[MW_AT_PEAK], 6 * MIB);
	assert_int_equal(held(rig, MW_MEMFILES, STACK_A, MW_AT_END), 5 * MIB);
	assert_true(warned(rig, "many-processes") > 0);
}

static void a_metric_per_run_has_a_limit_and_no_figure_of_a_process(void **state)
{
	(void)state;
	RIG();
	spawn(rig, 1, 0, 0);
	sample(rig, MW_CGROUP, 0, STACK_A, 3 * MIB, 0);
	sample(rig, MW_CGROUP, 1, STACK_A, 50 * MIB, 0);
	PUT(rig, .kind = MW_EV_LIMIT, .metric = MW_CGROUP, .amount.bytes = 8 * MIB);
	assert_int_equal(look(rig)->totals[MW_CGROUP].at[MW_AT_PEAK], 3 * MIB);
	assert_int_equal(rig->snapshot->totals[MW_CGROUP].limit_bytes, 8 * MIB);
	assert_false(rig->snapshot->processes[0].totals[MW_CGROUP].has[MW_AT_PEAK]);
}

static bool keeps_a(void *context, mw_stack_id stack, mw_string_id detail)
{
	(void)context;
	(void)detail;
	return stack == STACK_A;
}

static void a_filter_applies_to_code_and_leaves_kinds_unmeasured(void **state)
{
	(void)state;
	RIG(.core.keep = keeps_a);
	spawn(rig, 1, 0, 0);
	sample(rig, MW_FOOTPRINT, 1, STACK_A, MIB, 0);
	sample(rig, MW_MEMFILES, 1, STACK_A, MIB, 0);
	sample(rig, MW_MEMFILES, 1, STACK_B, 7 * MIB, 0);
	assert_false(look(rig)->totals[MW_FOOTPRINT].has[MW_AT_PEAK]);
	assert_int_equal(rig->snapshot->totals[MW_MEMFILES].at[MW_AT_PEAK], MIB);
}

static void observe(struct rig *rig, const char *name, int32_t pid, uint64_t value)
{
	PUT(rig, .kind = MW_EV_OBSERVATION, .name = mw_stacks_add_string(rig->stacks, name),
	    .pid = pid, .values = &value, .value_count = 1);
}

static void an_observation_replaces_its_like_and_a_flood_crowds_out_no_other(void **state)
{
	(void)state;
	RIG();
	for (int32_t pid = 1; pid <= 2 * MW_MAX_OBSERVATIONS; pid++)
		observe(rig, "common", pid, 1);
	rig->time_ns = 70;
	observe(rig, "common", 1, 2);
	observe(rig, "rare", 1, 3);
	assert_int_equal(look(rig)->observation_count, MW_MAX_OBSERVATIONS + 1);
	assert_int_equal(rig->snapshot->observations[0].values[0], 2);
	assert_int_equal(rig->snapshot->observations[0].first_ns, 0);
	assert_int_equal(rig->snapshot->observations[0].last_ns, 70);
	assert_int_equal(rig->snapshot->observations[MW_MAX_OBSERVATIONS].values[0], 3);
}

static void threads_are_counted_from_the_attach_and_a_new_name_is_no_new_thread(void **state)
{
	(void)state;
	RIG(.source = MW_SOURCE_ATTACH);
	spawn(rig, 1, 0, 0);
	for (int32_t tid = 1; tid <= 7; tid++) {
		rig->time_ns = tid > 3 ? 1000 : 0;
		PUT(rig, .kind = MW_EV_THREAD, .pid = 1, .tid = tid);
		PUT(rig, .kind = MW_EV_THREAD, .pid = 1, .tid = tid,
		    .detail = mw_stacks_add_string(rig->stacks, "worker"));
	}
	PUT(rig, .kind = MW_EV_THREAD, .pid = 1, .tid = 2, .flags = MW_F_GONE);
	PUT(rig, .kind = MW_EV_THREAD, .pid = 1, .tid = 2, .flags = MW_F_GONE);

	struct mw_thread_counts counts = look(rig)->processes[0].thread_counts;

	assert_int_equal(counts.start, 3);
	assert_int_equal(counts.started, 4);
	assert_int_equal(counts.peak, 7);
	assert_int_equal(counts.end, 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(memory_that_changes_its_kind_in_one_step_makes_no_peak),
		cmocka_unit_test(a_figure_of_zero_is_not_a_missing_one),
		cmocka_unit_test(what_no_process_holds_outlasts_them_all),
		cmocka_unit_test(a_metric_per_run_has_a_limit_and_no_figure_of_a_process),
		cmocka_unit_test(a_filter_applies_to_code_and_leaves_kinds_unmeasured),
		cmocka_unit_test(an_observation_replaces_its_like_and_a_flood_crowds_out_no_other),
		cmocka_unit_test(
			threads_are_counted_from_the_attach_and_a_new_name_is_no_new_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* An OOM kill of which a recording has only the warning, as release 0.1.0 worded it. */
#include <signal.h>

#include "../report/run.h"
#include "findings/findings.h"

#define METRICS (MW_BIT(MW_MAPPED) | MW_BIT(MW_RSS) | MW_BIT(MW_PSS))

static mw_findings findings_after_kill(struct run *run)
{
	run_warn(run, "oom-kill",
		 "The OOM killer killed process 100. Its cgroup /job is limited to 1.5 GiB.", NULL);
	run_end(run, SIGKILL);

	mw_findings findings =
		mw_findings_of(run->snapshot, run->frames, &(struct mw_report_options){ 0 });

	assert_int_equal(findings.count, 1);
	assert_true(findings.items[0].is_failure);
	assert_int_equal(findings.items[0].bytes, 1536 * MIB);
	return findings;
}

static void test_a_site_that_held_most_is_named(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, METRICS);

	(void)state;
	run_map(run, "hoard#5|main", NULL, 1500 * MIB);

	MW_FINDINGS findings = findings_after_kill(run);

	assert_has(findings.items[0].text, "hoard");
}

static void test_a_mapping_far_below_the_limit_is_not_blamed(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, METRICS);

	(void)state;
	run_map(run, "innocent#5|main", NULL, 20 * MIB);

	MW_FINDINGS findings = findings_after_kill(run);

	assert_has(findings.items[0].text, "only 20 MiB");
	assert_lacks(findings.items[0].text, "innocent");
}

static void test_of_several_processes_the_largest_is_named(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, METRICS);
	const uint64_t shares[] = { FIRST_PID, 500 * MIB, FIRST_PID + 1, 1000 * MIB };

	(void)state;
	run_map(run, "shared_table#5|main", NULL, 1000 * MIB);
	run_process(run, FIRST_PID + 1, "worker");
	run_map(run, "shared_table#5|main", NULL, 1000 * MIB);
	run_put(run, (struct mw_event){ .kind = MW_EV_SAMPLE,
					.metric = MW_PSS,
					.values = shares,
					.value_count = MW_COUNT(shares) });

	MW_FINDINGS findings = findings_after_kill(run);

	assert_has(findings.items[0].text, "worker (pid 101)");
	assert_lacks(findings.items[0].text, "shared_table");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_site_that_held_most_is_named),
		cmocka_unit_test(test_a_mapping_far_below_the_limit_is_not_blamed),
		cmocka_unit_test(test_of_several_processes_the_largest_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

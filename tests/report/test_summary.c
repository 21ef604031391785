/* What the summary says. */
#include "run.h"

#include <signal.h>

#include "util/clock.h"

#define PAGES (1U << MW_MAPPED | 1U << MW_RSS)
#define LOADER "@/lib/ld-linux.so.2"
#define SCREEN_COLUMNS 80
#define SCREEN_LINES 24

static char *summary_of(struct run *run)
{
	return run_report(run, (struct mw_report_options){ 0 });
}

static void test_it_names_the_holder_and_the_next_step(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, PAGES);

	(void)state;
	run_map(run, "mmap|sysmalloc|malloc|grow#41|main", NULL, 75 * MIB);
	run_map(run, LOADER "#1", "/lib/libstdc++.so.6", 20 * MIB);
	run_map(run, LOADER "#2", "/lib/libstdc++.so.6", 5 * MIB);
	run_end(run, 0);

	MW_FREED char *text = summary_of(run);

	assert_has(text, "memwatch: server exited 0 after 1.0 s");
	assert_has(line_with(text, "Peak memory"), "100 MiB");
	assert_has(text, "75 MiB  75%  grow a.c:41 < main (malloc)");
	assert_has(text, "25 MiB  25%  libstdc++.so.6, mapped by the loader");
	assert_has(text, "75% is inside malloc: rerun with --heap");
}

static void test_a_large_tree_fits_one_screen(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, PAGES);
	size_t lines = 0;

	(void)state;
	for (int i = 1; i < 40; i++) {
		MW_FREED char *name = mw_format("%0300d", i);

		run_process(run, FIRST_PID + i, name);
		run_map(run, name, name, 100 * MIB);
	}
	run_end(run, 0);

	MW_FREED char *text = summary_of(run);

	for (const char *line = text; *line; line = strchr(line, '\n') + 1, lines++)
		assert_in_range(strcspn(line, "\n"), 0, SCREEN_COLUMNS);
	assert_in_range(lines, 1, SCREEN_LINES);
}

static void test_a_sum_of_rss_is_labelled(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, PAGES | 1U << MW_PSS);
	uint64_t pss[] = { FIRST_PID, 105 * MIB, FIRST_PID + 1, 105 * MIB };

	(void)state;
	run_map(run, "load", NULL, 200 * MIB);
	run_process(run, FIRST_PID + 1, "child");
	run_map(run, "load", NULL, 200 * MIB);
	run_put(run, (struct mw_event){ .kind = MW_EV_SAMPLE,
					.metric = MW_PSS,
					.values = pss,
					.value_count = MW_COUNT(pss) });
	run_end(run, 0);

	MW_FREED char *text = summary_of(run);

	assert_has(line_with(text, "Peak memory"), "210 MiB");
	assert_has(line_with(text, "Sum of RSS"), "400 MiB, counting shared pages repeatedly");
	assert_has(line_with(text, "pid 101"), "105 MiB");
}

static void test_a_servers_title_is_no_path(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, PAGES);

	(void)state;
	run_process(run, FIRST_PID + 1, "db unix:/run/s");
	run_map(run, "load", NULL, MIB);
	run_end(run, 0);

	MW_FREED char *text = summary_of(run);

	assert_has(line_with(text, "pid 101"), "db unix:/run/s");
}

static void test_an_oom_kill_comes_first(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, PAGES);

	(void)state;
	run_map(run, "hoard#5|main", NULL, 64 * MIB);
	run_warn(run, "oom-kill", "The limit is 64 MiB.", NULL);
	run_end(run, SIGKILL);

	MW_FREED char *text = summary_of(run);
	const char *limit = strstr(text, "The limit is 64 MiB.");

	assert_has(text, "was killed by SIGKILL");
	assert_true(limit && limit < strstr(text, "Peak memory"));
	assert_true(strstr(text, "hoard") < strstr(text, "Peak memory"));
	assert_lacks(limit + 1, "The limit is");
}

static void test_an_attach_is_ranked_by_growth(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_ATTACH, PAGES);

	(void)state;
	run_map(run, MW_LABEL_BEFORE_ATTACH, "[heap]", 500 * MIB);
	run->now_ns += MW_SECOND;
	run_put(run, (struct mw_event){ .kind = MW_EV_MODE,
					.detail = mw_stacks_add_string(run->stacks, "light") });
	run_map(run, "leak#7|main", NULL, 10 * MIB);
	run_end(run, -1);

	MW_FREED char *text = summary_of(run);

	assert_has(text, "(light mode)");
	assert_has(line_with(text, "Growth"), "+10 MiB");
	assert_has(line_with(text, "leak"), "+10 MiB 100%");
	assert_has(line_with(text, "[before attach] [heap]"), "500 MiB");
	assert_true(strstr(text, "leak") < strstr(text, "[before attach]"));
}

static void test_the_heap_has_four_answers(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, PAGES | 1U << MW_HEAP);

	(void)state;
	run_map(run, "brk|malloc|main", NULL, 12 * MIB);
	run_alloc(run, "leaky#1", MIB);
	for (int i = 0; i < 1000; i++)
		run_release(run, run_alloc(run, "busy#2", 16), MW_F_TEMPORARY);
	run_release(run, run_alloc(run, "big#3", 9 * MIB), 0);
	run_warn(run, "double-free", "A block was freed twice.", "careless#4|main");
	run_warn(run, "double-free", "A block was freed twice.", "careless#4|main");
	run_end(run, 0);

	MW_FREED char *text = summary_of(run);

	assert_has(line_with(strstr(text, "Heap at the peak"), "big"), "9.0 MiB  90%");
	assert_has(line_with(strstr(text, "Heap never freed"), "leaky"), "1.0 MiB 100%");
	assert_has(line_with(strstr(text, "most often"), "busy"), "1,000");
	assert_has(line_with(strstr(text, "most often"), "busy"), "temporary");
	assert_has(text, "malloc held 12 MiB resident at the peak");
	assert_has(text, "(2 times): A block was freed twice.\n    careless a.c:4 < main");
}

static void test_an_estimate_says_so(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, 1U << MW_HEAP);

	(void)state;
	run_put(run, (struct mw_event){
			     .kind = MW_EV_MEASURE, .metric = MW_HEAP, .flags = MW_F_ESTIMATE });
	run_alloc(run, "a", MIB);
	run_end(run, 0);

	MW_FREED char *text = summary_of(run);

	assert_has(line_with(text, "Heap at the peak"), "estimate");
}

static void test_no_leaks_are_invented_without_releases(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, 0);

	(void)state;
	run_put(run, (struct mw_event){
			     .kind = MW_EV_MEASURE, .metric = MW_HEAP, .flags = MW_F_TOTAL_ONLY });
	run_alloc(run, "a", MIB);
	run_end(run, 0);

	MW_FREED char *text = summary_of(run);

	assert_has(text, "Heap in all (1.0 MiB)");
	assert_lacks(text, "never freed");
	assert_lacks(text, "peak");
}

static void test_a_merge_shows_its_outlier(void **state)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, PAGES);

	(void)state;
	run_map(run, "load", NULL, 10 * MIB);
	for (int rank = 1; rank < 4; rank++) {
		run_begin_part(run, rank == 2 ? "greedy" : "modest", PAGES);
		run_map(run, "load", NULL, (rank == 2 ? 30 : 10) * MIB);
	}
	run_end(run, 0);

	MW_FREED char *text = summary_of(run);

	assert_has(line_with(text, "outlier"),
		   "3.0 times the median: server (pid 100 on greedy, file 3)");
	assert_lacks(strstr(text, "outlier") + 1, "outlier");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_it_names_the_holder_and_the_next_step),
		cmocka_unit_test(test_a_large_tree_fits_one_screen),
		cmocka_unit_test(test_a_sum_of_rss_is_labelled),
		cmocka_unit_test(test_a_servers_title_is_no_path),
		cmocka_unit_test(test_an_oom_kill_comes_first),
		cmocka_unit_test(test_an_attach_is_ranked_by_growth),
		cmocka_unit_test(test_the_heap_has_four_answers),
		cmocka_unit_test(test_an_estimate_says_so),
		cmocka_unit_test(test_no_leaks_are_invented_without_releases),
		cmocka_unit_test(test_a_merge_shows_its_outlier),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The deepest stack that a recording can hold. */
#include "../report/run.h"

#include "record/format.h"
#include "report/formats/trie.h"

#define FRAME "descend^turn^again#1|"

static size_t count_in_export(enum mw_format format, const char *word)
{
	MW_SCOPED(run) run = run_new(MW_SOURCE_RUN, 1U << MW_HEAP);
	MW_FREED char *stack = mw_alloc(MW_MAX_RECORDED_DEPTH, sizeof(FRAME));
	char *end = stack;

	for (size_t i = 0; i < MW_MAX_RECORDED_DEPTH; i++)
		end = stpcpy(end, FRAME);
	end[-1] = '\0';
	run_release(run, run_alloc(run, stack, MIB), 0);
	run_end(run, 0);

	MW_FREED char *text = run_report(run, (struct mw_report_options){ .format = format });
	size_t count = 0;

	for (char *rest = text, *line = NULL; (line = strtok_r(rest, "\n", &rest));)
		count += strstr(line, word) != NULL;
	return count;
}

static void test_trees_are_cut_and_do_not_overflow_our_stack(void **state)
{
	(void)state;
	assert_int_equal(count_in_export(MW_FORMAT_FLAMEGRAPH, "<g class=\"frame\">"),
			 MW_TRIE_MAX_DEPTH + 1);
	assert_int_equal(count_in_export(MW_FORMAT_MASSIF, "(a.c:1)"), MW_TRIE_MAX_DEPTH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_trees_are_cut_and_do_not_overflow_our_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

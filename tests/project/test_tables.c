/* The manual lists what the program's own tables hold, and nothing else. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/warning_kinds.h"
#include "target/proc.h"
#include "util/scoped.h"

/* The first table below a heading of a page of the manual. The caller frees it. */
static char *table_under(const char *page, const char *heading)
{
	MW_FREED char *path = mw_format("%s/doc/%s", getenv("srcdir"), page);
	MW_FREED char *text = mw_read_small_file(path);

	assert_non_null(text);

	const char *section = strstr(text, heading);

	assert_non_null(section);

	char *table = strstr(section, "\n|");

	assert_non_null(table);

	char *end = strstr(table, "\n\n");

	if (end)
		*end = '\0';
	return mw_strdup(table);
}

static size_t count_of(const char *text, const char *piece)
{
	size_t count = 0;

	for (const char *at = strstr(text, piece); at; at = strstr(at + 1, piece))
		count++;
	return count;
}

static void assert_listed_once(const char *table, const char *before, const char *name)
{
	MW_FREED char *entry = mw_format("%s`%s`", before, name);

	if (count_of(table, entry) != 1)
		fail_msg("the manual does not list %s once", name);
}

static void every_kind_of_warning_is_listed_and_no_other(void **state)
{
	MW_FREED char *table = table_under("reports.md", "### Kinds of warning");

	(void)state;
	for (size_t kind = 0; kind < MW_WARNING_KIND_COUNT; kind++)
		assert_listed_once(table, " ", mw_warning_kinds[kind].name);
	assert_int_equal(count_of(table, " `"), MW_WARNING_KIND_COUNT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_warning_is_listed_and_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* HotSpot's numbers, line tables and names, at the edges that a running JVM seldom reaches. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "runtimes/jvm/names.h"
#include "runtimes/jvm/stream.h"
#include "util/alloc.h"
#include "util/scoped.h"

#define STREAM(java, ...)                                                                          \
	((struct mw_jvm_stream){ .rest = { (const uint8_t[]){ __VA_ARGS__ },                       \
					   sizeof((const uint8_t[]){ __VA_ARGS__ }) },             \
				 .version = (java) })

static void assert_number(struct mw_jvm_stream stream, uint32_t number)
{
	assert_int_equal(mw_jvm_stream_number(&stream), number);
	assert_false(stream.failed);
	assert_int_equal(stream.rest.len, 0);
}

static void assert_no_number(struct mw_jvm_stream stream)
{
	mw_jvm_stream_number(&stream);
	assert_true(stream.failed);
}

static void test_numbers_in_both_codings(void **state)
{
	(void)state;
	assert_number(STREAM(17, 0), 0);
	assert_number(STREAM(17, 191), 191);
	assert_number(STREAM(17, 192, 0), 192);
	assert_number(STREAM(17, 255, 191), 255 + 191 * 64);
	assert_number(STREAM(17, 255, 252, 252, 252, 252), UINT32_MAX);
	assert_number(STREAM(21, 1), 0);
	assert_number(STREAM(21, 191), 190);
	assert_number(STREAM(21, 192, 1), 191);
	assert_number(STREAM(21, 192, 192, 2), 191 + 191 * 64 + 64 * 64);
}

static void test_damaged_numbers(void **state)
{
	(void)state;
	assert_no_number(STREAM(17, 192));
	assert_no_number(STREAM(21, 0));
	assert_no_number(STREAM(21, 200, 0));
}

static void test_a_line_table_that_is_out_of_order(void **state)
{
	/* From index 0 line 40, from 20 line 41, and from 5 line 38. */
	const struct mw_jvm_stream table = STREAM(17, 0xff, 0, 80, 20 << 3 | 1, 0xff, 29, 5, 0);

	(void)state;
	assert_int_equal(mw_jvm_stream_line(table, 0), 40);
	assert_int_equal(mw_jvm_stream_line(table, 4), 40);
	assert_int_equal(mw_jvm_stream_line(table, 5), 38);
	assert_int_equal(mw_jvm_stream_line(table, 19), 38);
	assert_int_equal(mw_jvm_stream_line(table, 21), 41);
}

static void test_a_line_table_with_no_end_gives_no_line(void **state)
{
	(void)state;
	assert_int_equal(mw_jvm_stream_line(STREAM(17, 0xff, 0, 80, 4 << 3 | 1), 9), 0);
}

static void assert_changed(void (*change)(char *), const char *before, const char *after)
{
	MW_FREED char *text = mw_strdup(before);

	change(text);
	assert_string_equal(text, after);
}

static void test_class_names(void **state)
{
	(void)state;
	assert_changed(mw_jvm_make_class_name, "java/util/Map$Entry", "java.util.Map$Entry");
	assert_changed(mw_jvm_make_class_name, "a/B$$Lambda$17+0x0000000800c01000", "a.B$$Lambda");
	assert_changed(mw_jvm_make_class_name, "a/B$1", "a.B$1");
	assert_changed(mw_jvm_make_class_name, "a/B$$Lambda$1Tools", "a.B$$Lambda$1Tools");
}

static void test_half_a_surrogate_pair_is_left_alone(void **state)
{
	(void)state;
	assert_changed(mw_jvm_make_utf8, "x\xed\xa1\x82\xed\xbe\xb7y", "x\xf0\xa0\xae\xb7y");
	assert_changed(mw_jvm_make_utf8, "x\xed\xa1\x82", "x\xed\xa1\x82");
	assert_changed(mw_jvm_make_utf8, "\xed\xa1\x82\xed", "\xed\xa1\x82\xed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_numbers_in_both_codings),
		cmocka_unit_test(test_damaged_numbers),
		cmocka_unit_test(test_a_line_table_that_is_out_of_order),
		cmocka_unit_test(test_a_line_table_with_no_end_gives_no_line),
		cmocka_unit_test(test_class_names),
		cmocka_unit_test(test_half_a_surrogate_pair_is_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

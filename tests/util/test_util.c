#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "arch/arch.h"
#include "trace/syscalls.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"
#include "util/map.h"
#include "util/scoped.h"
#include "util/text.h"
#include "util/units.h"

static uint64_t size_of(const char *text)
{
	uint64_t bytes = 0;

	return mw_parse_size(text, &bytes) ? bytes : UINT64_MAX;
}

static uint64_t time_of(const char *text)
{
	uint64_t time_ns = 0;

	return mw_parse_time(text, &time_ns) ? time_ns : UINT64_MAX;
}

static void sizes_and_times_are_read(void **state)
{
	static const char *const wrong[] = { "",      "k",  "-1",  "1e3",     "1,5G",
					     "1.2.3", "5x", "1kk", "9999999P" };

	(void)state;
	assert_int_equal(size_of("4096"), 4096);
	assert_int_equal(size_of("64K"), 65536);
	assert_int_equal(size_of("1.5g"), 3 << 29);
	assert_int_equal(size_of("200MiB"), 200 << 20);
	assert_int_equal(size_of("200 mb"), 200 << 20);
	assert_int_equal(time_of("500ms"), 500 * MW_MS);
	assert_int_equal(time_of("2m"), 120 * MW_SECOND);
	assert_int_equal(time_of("0.25"), 250 * MW_MS);
	for (size_t i = 0; i < MW_COUNT(wrong); i++) {
		assert_int_equal(size_of(wrong[i]), UINT64_MAX);
		assert_int_equal(time_of(wrong[i]), UINT64_MAX);
	}
}

static void sizes_are_shown_in_few_digits(void **state)
{
	(void)state;
	assert_string_equal(mw_show_size(1023).text, "1023 B");
	assert_string_equal(mw_show_size(-1536).text, "-1.5 KiB");
	assert_string_equal(mw_show_size((1 << 20) - 1).text, "1.0 MiB");
	assert_string_equal(mw_show_size(342 << 20).text, "342 MiB");
	assert_string_equal(mw_show_size(INT64_MIN).text, "-8.0 EiB");
}

static void hostile_text_is_escaped(void **state)
{
	/* Well formed, overlong, a surrogate, cut short, a C1 control, and an escape. */
	static const char text[] = "\xc3\xa9 \xc0\xaf \xed\xa0\x80 \xe2\x82 \xc2\x9b \x1b";
	MW_FREED char *utf8 = mw_text_utf8(text);
	MW_FREED char *printable = mw_text_printable(text);

	(void)state;
	assert_string_equal(utf8, "\xc3\xa9 \\xc0\\xaf \\xed\\xa0\\x80 \\xe2\\x82 \xc2\x9b \x1b");
	assert_string_equal(printable,
			    "\xc3\xa9 \\xc0\\xaf \\xed\\xa0\\x80 \\xe2\\x82 \\xc2\\x9b \\x1b");
}

static void a_map_agrees_with_an_array(void **state)
{
	uint64_t model[300] = { 0 };
	struct mw_map map = { 0 };

	(void)state;
	for (uint64_t step = 1; step < 50000; step++) {
		uint64_t key = mw_hash(step) % MW_COUNT(model);
		const struct mw_map_slot *slot = mw_map_find(&map, key);

		assert_int_equal(slot ? slot->number : 0, model[key]);
		if (step % 2)
			mw_map_put(&map, key)->number = step;
		else
			assert_int_equal(mw_map_remove(&map, key), model[key] != 0);
		model[key] = step % 2 ? step : 0;
	}
	mw_map_clear(&map);
}

/* The kernel's layouts: r10 is word 7 and rsp word 19; x29 is word 29 and sp word 31. */
static void registers_are_found_on_both_processors(void **state)
{
	struct mw_regset regset = { .arch = &mw_arch_x86_64 };
	struct mw_regs regs;

	(void)state;
	for (size_t i = 0; i < MW_COUNT(regset.word); i++)
		regset.word[i] = i;
	mw_regset_to_regs(&regset, &regs);
	assert_int_equal(mw_regset_get(&regset, regset.arch->arg_slots[3]), 7);
	assert_int_equal(regs.dwarf[regset.arch->dwarf_sp], 19);
	assert_int_equal(regs.pc, 16);
	regset.arch = &mw_arch_aarch64;
	mw_regset_to_regs(&regset, &regs);
	assert_int_equal(regs.dwarf[regset.arch->dwarf_fp], 29);
	assert_int_equal(regs.dwarf[regset.arch->dwarf_sp], 31);
	assert_int_equal(regs.pc, 32);
}

static void mmap2_counts_its_offset_in_units(void **state)
{
	struct mw_map index = { 0 };
	struct mw_call call = { .arg = { [4] = UINT64_MAX, [5] = 3 } };

	(void)state;
	mw_syscalls_index(&index);
	/* Its number is the same on i386 and on arm. */
	assert_true(mw_syscalls_decode(&index, mw_arch_native()->compat->audit, 192, &call));
	assert_int_equal(call.sys, MW_SYS_MMAP);
	assert_int_equal(call.arg[4], UINT32_MAX);
	assert_int_equal(call.arg[5], 3 * 4096);
	mw_map_clear(&index);
}

static void assert_json(enum mw_json_style style, const char *expected)
{
	char *text = NULL;
	size_t len_bytes = 0;
	struct mw_json json = { .out = open_memstream(&text, &len_bytes), .style = style };

	mw_json_object(&json, NULL);
	mw_json_text(&json, "a", "</\"\\\n\x01\xff\xf0\x9f\x98\x80");
	mw_json_tall_array(&json, "b");
	mw_json_real(&json, NULL, 2);
	mw_json_real(&json, NULL, 1e20);
	mw_json_count(&json, NULL, UINT64_MAX);
	mw_json_end(&json);
	mw_json_end(&json);
	fclose(json.out);
	assert_string_equal(text, expected);
	free(text);
}

static void json_is_escaped_for_where_it_goes(void **state)
{
	(void)state;
	assert_json(MW_JSON_READABLE,
		    "{\"a\": \"</\\\"\\\\\\n\\u0001\\\\xff\\uD83D\\uDE00\", "
		    "\"b\": [\n    2.0,\n    1e20,\n    9223372036854775807\n  ]}");
	assert_json(MW_JSON_COMPACT, "{\"a\":\"\\u003c/\\\"\\\\\\n\\u0001\\\\xff\xf0\x9f\x98\x80\","
				     "\"b\":[\n2.0,\n1e20,\n9223372036854775807]}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_and_times_are_read),
		cmocka_unit_test(sizes_are_shown_in_few_digits),
		cmocka_unit_test(hostile_text_is_escaped),
		cmocka_unit_test(json_is_escaped_for_where_it_goes),
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(registers_are_found_on_both_processors),
		cmocka_unit_test(mmap2_counts_its_offset_in_units),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

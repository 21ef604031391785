/* Names, patterns and text. */
#include "run.h"

#include "query/shorten.h"
#include "query/suppress.h"
#include "report/layout.h"
#include "util/text.h"

static void test_names_lose_their_clutter(void **state)
{
	static const char *const cases[][3] = {
		{ "grow", "grow", "grow" },
		{ "grow.constprop.0", "grow", "grow" },
		{ "grow.cold", "grow", "grow" },
		{ "Token* Alloc<Token>(int) [clone .isra.0]", "Alloc<Token>", "Alloc<>" },
		{ "Alloc<Pair<int, long> >", "Alloc<Pair<int, long> >", "Alloc<>" },
		{ "unsigned long a::b<void (*)(int)>(int) const", "a::b<void (*)(int)>", "a::b<>" },
		{ "(anonymous namespace)::load[abi:cxx11](char const*)", "load", "load" },
		{ "operator new[](unsigned long)", "operator new[]", "operator new[]" },
		{ "Big::operator<<(int)", "Big::operator<<", "Big::operator<<" },
		{ "Big::operator->() const", "Big::operator->", "Big::operator->" },
		{ "f(int)::{lambda(int)#1}::operator()(int) const", "f::{lambda#1}::operator()",
		  "f::{lambda#1}::operator()" },
		{ "main.(*Cache).Put", "main.(*Cache).Put", "main.(*Cache).Put" },
		{ "app::load::h0123456789abcdef", "app::load", "app::load" },
		{ "<a::V<T> as b::C>::d", "<a::V<T> as b::C>::d", "<a::V<T> as b::C>::d" },
		{ "JS:*parse app.js:12", "JS:*parse app.js:12", "JS:*parse app.js:12" },
		{ "((((", "(", "(" },
		{ "a<<<<", "a<<<<", "a<>" },
		{ "", "", "" },
	};

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++) {
		MW_FREED char *plain = mw_shorten_function(cases[i][0], false);
		MW_FREED char *terse = mw_shorten_function(cases[i][0], true);

		assert_string_equal(plain, cases[i][1]);
		assert_string_equal(terse, cases[i][2]);
	}
}

static void test_rules_match_as_leaksanitizers_do(void **state)
{
	static const struct {
		const char *rule, *text;
		bool matches;
	} cases[] = {
		{ "leak:foo", "a_foo_b", true },
		{ "leak:foo", "fo", false },
		{ "leak:^foo", "foobar", true },
		{ "leak:^foo", "barfoo", false },
		{ "leak:foo$", "foo_foo", true },
		{ "leak:foo$", "foobar", false },
		{ "leak:^foo$", "foo", true },
		{ "leak:^foo$", "foofoo", false },
		{ "leak:a*b*c", "xaybzcw", true },
		{ "leak:a*b*c", "acb", false },
		{ "leak:^*b$", "aab", true },
		{ "leak:a*$", "ab", true },
		{ "leak:*", "anything", true },
		{ "leak:*", "", false },
		{ "leak:a?c", "abc", false },
		{ "leak:f(int)", "f(int)", true },
		{ "\xef\xbb\xbf# note\r\n\r\n  leak:foo \r\n", "foo", true },
		{ "leak:^f[ab]$", "f[ab]", true },
		{ "leak:^f[ab]$", "fa", false },
		{ "leak:a?\\b", "xa?\\by", true },
	};

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++) {
		struct mw_suppressions *rules = suppressions_of(cases[i].rule);

		if (mw_suppressions_match(rules, cases[i].text) != cases[i].matches)
			fail_msg("%s on %s", cases[i].rule, cases[i].text);
		mw_suppressions_free(rules);
	}
}

static void test_a_wrong_rule_is_refused_with_its_line(void **state)
{
	char text[] = "leak:a\n\nrace:b\n";
	MW_FCLOSED FILE *in = fmemopen(text, strlen(text), "r");
	struct mw_suppressions *rules = NULL;
	struct mw_error *error = mw_suppressions_parse(&rules, in, "rules");

	(void)state;
	assert_has(error->what, "rules:3: 'race:b'");
	mw_error_free(error);
	error = mw_suppressions_read(&rules, "/dev/zero");
	assert_has(error->what, "not a text file");
	mw_error_free(error);
	mw_suppressions_free(rules);
}

static void test_text_is_cut_between_characters(void **state)
{
	MW_FREED char *accents =
		mw_text_fit("\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9", 5, true);
	MW_FREED char *escaped = mw_text_fit("a\033b", 20, true);
	MW_FREED char *tiny = mw_text_fit("abcdef", 2, true);

	(void)state;
	assert_string_equal(accents, "\xc3\xa9\xc3\xa9...");
	assert_string_equal(escaped, "a\\x1bb");
	assert_string_equal(tiny, "..");
	assert_string_equal(mw_show_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void test_the_longest_extension_picks_the_format(void **state)
{
	enum mw_format format = MW_FORMAT_TEXT;

	(void)state;
	assert_true(mw_format_of_path("out/A.JSON", &format) && format == MW_FORMAT_JSON);
	assert_true(mw_format_of_path("a.speedscope.json", &format) &&
		    format == MW_FORMAT_SPEEDSCOPE);
	assert_false(mw_format_of_path("json", &format));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_lose_their_clutter),
		cmocka_unit_test(test_rules_match_as_leaksanitizers_do),
		cmocka_unit_test(test_a_wrong_rule_is_refused_with_its_line),
		cmocka_unit_test(test_text_is_cut_between_characters),
		cmocka_unit_test(test_the_longest_extension_picks_the_format),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

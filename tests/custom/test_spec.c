/* Patterns, expressions and the options made of them. */
#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "heap/custom/spec.h"
#include "util/alloc.h"
#include "util/pattern.h"

static void test_patterns(void **state)
{
	static const struct {
		const char *pattern, *name;
		bool matches;
	} cases[] = {
		{ "pool_alloc", "pool_alloc", true },
		{ "pool_alloc", "pool_alloc2", false },
		{ "pool_alloc", "pool_alloc.constprop.0.isra.0", true },
		{ "pool_alloc", "pool_alloc.lto_priv.0", true },
		{ "main", "main.main", false },
		{ "Alloc<*>", "Token* Alloc<Token>()", true },
		{ "Alloc<*>", "Alloc<Token>", true },
		{ "Alloc<*>", "List<int>* Alloc<List<int>, unsigned int&>(unsigned int&)", true },
		{ "Alloc<*>", "Token* Alloc<Token>(int) [clone .isra.0]", true },
		{ "Alloc<*>", "Alloc<int> make<int>()", false },
		{ "Alloc<*>", "Token* gc::Alloc<Token>()", false },
		{ "Alloc<*>", "(anonymous namespace)::T* Alloc<(anonymous namespace)::T>()", true },
		{ "Alloc<*>", "decltype (({parm#1}->x)()) Alloc<A>(A*)", true },
		{ "Token* Alloc<*>", "Token* Alloc<Token>()", true },
		{ "Pool::get", "Pool::get(void (*)(int), long) const &", true },
		{ "Pool::get(int)", "Pool::get(int) const", true },
		{ "Pool::get(int)", "Pool::get(long)", false },
		{ "*::reserve", "List<int>::reserve(int)", true },
		{ "*::reserve", "List<int>::reserve_more(int)", false },
		{ "Pool::operator new[]", "Pool::operator new[](unsigned long)", true },
		{ "Pool::operator new", "Pool::operator new[](unsigned long)", false },
		{ "operator new<*>", "void* operator new<Pool>(unsigned long, Pool&)", true },
		{ "Pool::operator()", "Pool::operator()(int)", true },
		{ "Pool::operator()", "Pool::operator()", true },
		{ "name", "name[abi:cxx11](int)", true },
		{ "name[abi:cxx11](int)", "name[abi:cxx11](int)", true },
		{ "f(int) [clone .part.0]", "f(int) [clone .part.0]", true },
		{ "f(int) [clone .part.0]", "f(int)", false },
		{ "x[mc]alloc", "xcalloc", true },
		{ "x[!a-m]alloc", "xcalloc", false },
		{ "f(char\\*)", "f(char const*)", false },
		{ "f", "", false },
	};

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++)
		if (mw_pattern_match(cases[i].pattern, cases[i].name) != cases[i].matches)
			fail_msg("'%s' against '%s'", cases[i].pattern, cases[i].name);
}

static void random_text(char *text, size_t room, const char *const *pieces, size_t count,
			unsigned *seed)
{
	*text = '\0';
	for (int left = rand_r(seed) % 7; left; left--)
		snprintf(text + strlen(text), room - strlen(text), "%s",
			 pieces[(size_t)rand_r(seed) % count]);
}

static void test_plain_names_match_as_in_the_shell(void **state)
{
	static const char *const pieces[] = {
		"a", "b", "c", "*", "*", "?", "[ab]", "[!b-c]", "\\a"
	};
	unsigned seed = 1;
	char pattern[64];
	char name[64];

	(void)state;
	for (int i = 0; i < 5000; i++) {
		random_text(pattern, sizeof(pattern), pieces, MW_COUNT(pieces), &seed);
		random_text(name, sizeof(name), pieces, 3, &seed);
		if (mw_pattern_match(pattern, name) != (fnmatch(pattern, name, 0) == 0))
			fail_msg("'%s' against '%s'", pattern, name);
	}
}

static void test_a_clue_is_never_an_abbreviated_word(void **state)
{
	static const char *const cases[][2] = {
		{ "MarkSweepHeap::Allocate*", "MarkSweepHeap" },
		{ "std::basic_string<char*>::reserve(unsigned long)", "reserve" },
		{ "operator new", "" },
		{ "(anonymous namespace)::[Abcdefgh]ow", "" },
		{ "*", "" },
	};

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++) {
		MW_FREED char *clue = mw_pattern_clue(cases[i][0]);

		assert_string_equal(clue, cases[i][1]);
	}
}

static void test_a_spec_is_read(void **state)
{
	MW_SCOPED(mw_specs) specs = mw_specs_new();

	(void)state;
	assert_null(mw_specs_add(specs, "alloc",
				 "?Map<int, long>::get @ arena=this, size = arg2:i32 * 4k"));
	assert_null(mw_specs_add(specs, "probe", "f@b=0x10,a=arg16"));
	assert_null(mw_specs_check(specs));

	const struct mw_spec *alloc = mw_specs_get(specs, 0);
	const struct mw_term *size = alloc->values[MW_ROLE_SIZE].terms;
	const struct mw_spec *probe = mw_specs_get(specs, 1);

	assert_true(alloc->optional);
	assert_string_equal(alloc->pattern, "Map<int, long>::get");
	assert_string_equal(alloc->values[MW_ROLE_ARENA].terms[0].name, "this");
	assert_true(size[0].kind == MW_TERM_ARGUMENT && size[0].number == 2);
	assert_true(size[0].width_bytes == 4 && size[0].is_signed);
	assert_true(size[1].kind == MW_TERM_NUMBER && size[1].number == 4096);
	assert_string_equal(probe->names[0], "b");
	assert_int_equal(probe->values[0].terms[0].number, 16);
	assert_null(probe->names[2]);
}

static void assert_fails(struct mw_error *error, const char *words)
{
	if (!error || !strstr(error->what, words))
		fail_msg("expected '%s' in: %s", words, error ? error->what : "no error");
	mw_error_free(error);
}

static void test_mistakes_are_named(void **state)
{
	static const char *const cases[][3] = {
		{ "alloc", "f", "size=EXPR is missing" },
		{ "alloc", "@size=1", "is empty" },
		{ "alloc", "?@size=1", "is empty" },
		{ "alloc", "f[a@size=1", "no ] closes" },
		{ "alloc", "f\\@size=1", "backslash" },
		{ "alloc", "f@", "NAME=EXPR was expected" },
		{ "alloc", "f@size=", "missing" },
		{ "alloc", "f@size=arg1*", "missing" },
		{ "alloc", "f@size=arg0", "arg1 to arg16" },
		{ "alloc", "f@size=arg17", "arg1 to arg16" },
		{ "alloc", "f@size=arg1+1", "a value is argN" },
		{ "alloc", "f@size=-1", "a value is argN" },
		{ "alloc", "f@size=1*2*3", "two factors" },
		{ "alloc", "f@size=99999999999999999999", "64 bits" },
		{ "alloc", "f@size=0x", "64 bits" },
		{ "alloc", "f@size=arg1:", "a width" },
		{ "alloc", "f@size=arg1:i24", "a width" },
		{ "alloc", "f@size=1,size=2", "twice" },
		{ "alloc", "f@ptr=arg1", "no value called 'ptr'" },
		{ "realloc", "f@size=arg2", "ptr=EXPR is missing" },
		{ "probe", "f@a=1,b=1,c=1,d=1,e=1,f=1,g=1", "at most 6" },
		{ "probe", "f@a b=1", "NAME=EXPR was expected" },
	};
	MW_SCOPED(mw_specs) specs = mw_specs_new();

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++)
		assert_fails(mw_specs_add(specs, cases[i][0], cases[i][1]), cases[i][2]);
	assert_int_equal(mw_specs_count(specs), 0);

	assert_null(mw_specs_add(specs, "reset", "clear@arena=arg1"));
	assert_fails(mw_specs_check(specs), "no allocator");
	assert_null(mw_specs_add(specs, "alloc", "get@size=arg2"));
	assert_fails(mw_specs_check(specs), "could release no block");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_patterns),
		cmocka_unit_test(test_plain_names_match_as_in_the_shell),
		cmocka_unit_test(test_a_clue_is_never_an_abbreviated_word),
		cmocka_unit_test(test_a_spec_is_read),
		cmocka_unit_test(test_mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

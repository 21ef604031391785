#include "util/pattern.h"

#include <string.h>

#include "util/alloc.h"
#include "util/scoped.h"
#include "util/text.h"
#include "util/wildcard.h"

#define ABI_TAG "[abi:"
#define CLONE_TAG "[clone "
#define OPERATOR "operator"

static const char word_chars[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

static bool opens_set(const char *at)
{
	return at[0] == '[' && at[1] != ']' && !mw_text_starts(at, ABI_TAG) &&
	       !mw_text_starts(at, CLONE_TAG);
}

/* The length of the element that begins a pattern; 0 if it is cut short. */
static size_t element_bytes(const char *at)
{
	if (at[0] == '\\')
		return at[1] ? 2 : 0;
	if (!opens_set(at))
		return at[0] ? 1 : 0;

	const char *close = strchr(at, ']');

	return close ? (size_t)(close - at) + 1 : 0;
}

const char *mw_pattern_fault(const char *pattern)
{
	if (!pattern[strspn(pattern, " \t")])
		return "is empty";
	for (const char *at = pattern; *at; at += element_bytes(at))
		if (!element_bytes(at))
			return *at == '[' ? "has a [ that no ] closes" : "ends in a backslash";
	return NULL;
}

/* In a set of ours, a backslash and a [ stand for themselves. */
static char *translate_set(const char *set, char *out)
{
	bool negated = *set == '!' || *set == '^';

	if (negated && set[1] == ']')
		return stpcpy(out, "?");
	out = stpcpy(out, negated ? "[!" : "[");
	for (const char *at = set + negated; *at != ']'; at++) {
		*out++ = '\\';
		*out++ = *at;
		if (at[1] == '-' && at[2] != ']') {
			at += 2;
			out = stpcpy(out, "-\\");
			*out++ = *at;
		}
	}
	return stpcpy(out, "]");
}

/* NULL if the pattern is cut short. */
static char *wildcard_of(const char *pattern)
{
	char *wildcard = mw_alloc(strlen(pattern) + 1, 2);
	char *out = wildcard;

	for (const char *at = pattern; *at; at += element_bytes(at)) {
		if (!element_bytes(at)) {
			free(wildcard);
			return NULL;
		}
		if (opens_set(at))
			out = translate_set(at + 1, out);
		else if (*at == '[')
			out = stpcpy(out, "\\[");
		else
			out = mempcpy(out, at, element_bytes(at));
	}
	return wildcard;
}

static bool match_range(const char *wildcard, const char *text, const char *end)
{
	MW_FREED char *range = mw_alloc((size_t)(end - text) + 1, 1);

	memcpy(range, text, (size_t)(end - text));
	return mw_wildcard_match(wildcard, range);
}

static size_t find_clone(const char *name)
{
	static const char *const kinds[] = { ".constprop.",   ".isra.",   ".part.",   ".cold",
					     ".lto_priv.",    ".llvm.",   ".__uniq.", ".localalias",
					     ".specialized.", ".argprom", ".argelim" };
	const char *tag = strstr(name, " " CLONE_TAG);

	if (tag)
		return (size_t)(tag - name);
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < MW_COUNT(kinds); i++)
			if (mw_text_starts(dot, kinds[i]))
				return (size_t)(dot - name);
		if (dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
			return (size_t)(dot - name);
	}
	return strlen(name);
}

static bool ends_with(const char *name, size_t end, const char *suffix)
{
	return end >= strlen(suffix) && mw_text_starts(name + end - strlen(suffix), suffix);
}

static size_t find_parameters(const char *name, size_t end)
{
	size_t at = end;
	size_t depth = 0;

	/* Qualifiers: const, volatile, & and &&. */
	while (at && strchr("constvlaie& ", name[at - 1]))
		at--;
	if (!at || name[at - 1] != ')')
		return end;
	do {
		at--;
		depth += name[at] == ')';
		depth -= name[at] == '(';
	} while (depth && at);
	if (!at || (name[at + 1] == ')' && ends_with(name, at, "::" OPERATOR)))
		return end;
	return at;
}

static bool is_operator(const char *name, size_t at)
{
	return mw_text_starts(name + at, OPERATOR) &&
	       strspn(name + at, word_chars) == strlen(OPERATOR) &&
	       (!at || !strchr(word_chars, name[at - 1]));
}

/* The return type ends at the last space that is outside all brackets. */
static size_t find_name(const char *name, size_t end)
{
	size_t start = 0;
	long round = 0;
	long angled = 0;

	for (size_t at = 0; at < end; at++) {
		round +=
			(name[at] == '(' || name[at] == '{') - (name[at] == ')' || name[at] == '}');
		if (round)
			continue;
		angled += (name[at] == '<') - (name[at] == '>' && !ends_with(name, at, "-"));
		if (angled)
			continue;
		if (is_operator(name, at))
			break;
		if (name[at] == ' ' && !mw_text_starts(name + at, " const::"))
			start = at + 1;
	}
	return start;
}

struct mw_name_parts mw_name_split(const char *name)
{
	struct mw_name_parts parts = { .clone = find_clone(name) };

	parts.parameters = find_parameters(name, parts.clone);
	/* Only a template's name shows its return type. */
	if (ends_with(name, parts.parameters, ">"))
		parts.name = find_name(name, parts.parameters);
	return parts;
}

static bool match_parts(const char *wildcard, const char *name)
{
	struct mw_name_parts parts = mw_name_split(name);
	const char *close = memrchr(name + parts.parameters, ')', parts.clone - parts.parameters);
	const char *ends[] = { name + parts.parameters, close ? close + 1 : name + parts.parameters,
			       name + parts.clone, name + strlen(name) };

	for (size_t i = 0; i < MW_COUNT(ends); i++) {
		if (i && ends[i] == ends[i - 1])
			continue;
		if (match_range(wildcard, name + parts.name, ends[i]))
			return true;
		/* Or else `List<*>` would match `List<int> make<int>()`. */
		if (parts.name && (i || strchr(wildcard, ' ')) &&
		    match_range(wildcard, name, ends[i]))
			return true;
	}
	return false;
}

static char *without_abi_tags(const char *name)
{
	char *copy = mw_strdup(name);

	for (char *tag = copy, *close; (tag = strstr(tag, ABI_TAG)) && (close = strchr(tag, ']'));)
		memmove(tag, close + 1, strlen(close + 1) + 1);
	return copy;
}

bool mw_pattern_match(const char *pattern, const char *name)
{
	MW_FREED char *wildcard = wildcard_of(pattern);

	if (!wildcard)
		return false;
	if (match_parts(wildcard, name))
		return true;
	if (!strstr(name, ABI_TAG))
		return false;

	MW_FREED char *plain = without_abi_tags(name);

	return match_parts(wildcard, plain);
}

/* Whether the demangler may have made the text up, from a code that does not spell it. */
static bool may_be_abbreviated(const char *text)
{
	static const char spelled_out[] =
		"std allocator basic_string basic_istream basic_ostream basic_iostream char_traits "
		"void wchar_t bool unsigned short long __int128 __float128 double half decimal32 "
		"decimal64 decimal128 char8_t char16_t char32_t bfloat16_t _Float16 _Float32x "
		"_Float64x _Float128x _Complex _Imaginary __vector auto decltype nullptr true false "
		"volatile restrict noexcept throw transaction_safe operator new delete sizeof "
		"alignof co_await const_cast static_cast dynamic_cast reinterpret_cast this parm "
		"anonymous namespace lambda unnamed typename template class default arg literal abi "
		"clone virtual covariant return thunk TLS init wrapper function for global "
		"constructors destructors keyed hidden alias friend requires closure shim vtable "
		"usize isize u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 dyn mut unsafe extern";

	return strchr("0123456789", text[0]) || strstr(spelled_out, text);
}

char *mw_pattern_clue(const char *pattern)
{
	char *best = mw_strdup("");

	for (const char *at = pattern; element_bytes(at);) {
		size_t len_bytes = strspn(at, word_chars);
		MW_FREED char *word = mw_format("%.*s", (int)len_bytes, at);

		if (len_bytes > strlen(best) && !may_be_abbreviated(word)) {
			free(best);
			best = mw_strdup(word);
		}
		at += len_bytes ? len_bytes : element_bytes(at);
	}
	return best;
}

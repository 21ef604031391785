#include "query/shorten.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

#define ANONYMOUS "(anonymous namespace)::"
#define LOCALS ".<locals>."
#define OPERATOR "operator"
#define RUST_HASH "::h"
#define RUST_HASH_DIGITS 16

/* What follows the bracket that closes the one at text. */
static const char *past_group(const char *text, char open, char close)
{
	size_t depth = 0;

	for (; *text; text++) {
		depth += *text == open;
		if (*text == close && !--depth)
			return text + 1;
	}
	return text;
}

static const char *past_parameters(const char *text)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };

	text = past_group(text, '(', ')');
	for (size_t i = 0; i < MW_COUNT(qualifiers); i++)
		if (mw_text_starts(text, qualifiers[i]))
			text += strlen(qualifiers[i]);
	return text;
}

/* An operator's name may hold brackets and spaces that are none. */
static const char *past_operator(const char *text)
{
	text += strlen(OPERATOR);
	if (mw_text_starts(text, "()"))
		return text + 2;
	if (*text == ' ')
		return text + strcspn(text, "(");
	text += strspn(text, "<>=!+-*/%&|^~[],");
	return text + mw_text_starts(text, " <");
}

/* The end of the piece at `at` if it is to be dropped, else NULL. */
static const char *past_noise(const char *name, const char *at)
{
	if (mw_text_starts(at, ANONYMOUS))
		return at + strlen(ANONYMOUS);
	if (mw_text_starts(at, "[abi:") || mw_text_starts(at, " [clone "))
		return past_group(at, '[', ']');
	/* Go's receivers, as in main.(*T).f, and remarks after a space are no parameters. */
	if (*at == '(' && at > name && at[-1] != '.' && at[-1] != ' ')
		return past_parameters(at);
	return NULL;
}

static void cut_suffixes(char *name)
{
	static const char *const suffixes[] = { ".constprop.", ".isra.", ".part.", ".lto_priv.",
						".llvm.",      "@@",     "@GLIBC" };
	size_t hash_len = strlen(RUST_HASH) + RUST_HASH_DIGITS;

	for (size_t i = 0; i < MW_COUNT(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);

		if (suffix && suffix > name)
			*suffix = '\0';
	}
	if (mw_text_ends(name, ".cold"))
		*strrchr(name, '.') = '\0';

	size_t len = strlen(name);

	if (len > hash_len && mw_text_starts(name + len - hash_len, RUST_HASH) &&
	    strspn(name + len - RUST_HASH_DIGITS, "0123456789abcdef") == RUST_HASH_DIGITS)
		name[len - hash_len] = '\0';
}

char *mw_shorten_function(const char *demangled, bool terse)
{
	char *name = mw_alloc(strlen(demangled) + 2, 1);
	char *out = name;
	const char *parameters = strrchr(demangled, '(');

	for (const char *at = demangled; *at;) {
		const char *next = past_noise(demangled, at);

		if (next) {
			at = next;
			continue;
		}
		next = *at == '<' ? past_group(at, '<', '>') : at + 1;
		if (mw_text_starts(at, OPERATOR) && (out == name || out[-1] == ':'))
			next = past_operator(at);
		if (*at == '<' && terse && out > name && out[-1] != '.' && next - at > 2)
			out = stpcpy(out, "<>");
		else if (*at == ' ' && parameters && at + 1 < parameters && parameters[-1] != ' ')
			out = name; /* That was the return type. */
		else
			out = mempcpy(out, at, (size_t)(next - at));
		at = next;
	}
	*out = '\0';
	cut_suffixes(name);
	if (!*name)
		memcpy(name, demangled, strlen(demangled) + 1);
	return name;
}

char *mw_shorten_script_function(const char *qualified, enum mw_language language)
{
	const char *dot = strrchr(qualified, '.');
	const char *locals = NULL;

	if (language == MW_JAVA && dot &&
	    (dot = memrchr(qualified, '.', (size_t)(dot - qualified))))
		qualified = dot + 1;
	while (language == MW_PYTHON && (locals = strstr(qualified, LOCALS)) &&
	       locals[strlen(LOCALS)] != '<')
		qualified = locals + strlen(LOCALS);
	return mw_strdup(qualified);
}

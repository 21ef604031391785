#include "heap/custom/expr.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "util/alloc.h"
#include "util/scoped.h"
#include "util/text.h"
#include "util/units.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEXADECIMAL 16

char *mw_expr_trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t end = strlen(text); end && strchr(BLANKS, text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

bool mw_expr_is_name(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at != '_' && !(isascii(*at) && isalnum((unsigned char)*at)))
			return false;
	return !strchr(DIGITS, *text);
}

static bool parse_width(const char *text, struct mw_term *term)
{
	static const char *const widths[] = { "8", "16", "32", "64" };

	term->is_signed = *text == 'i';
	for (size_t i = 0; i < MW_COUNT(widths); i++)
		if ((*text == 'i' || *text == 'u') && strcmp(text + 1, widths[i]) == 0)
			term->width_bytes = (uint8_t)(1U << i);
	return term->width_bytes;
}

static bool parse_number(const char *text, uint64_t *number)
{
	if (!mw_text_starts(text, "0x"))
		return !strchr(text, '.') &&
		       (mw_parse_count(text, number) || mw_parse_size(text, number));

	const char *digits = text + strlen("0x");

	errno = 0;
	*number = strtoull(digits, NULL, HEXADECIMAL);
	return *digits && !digits[strspn(digits, DIGITS "abcdefABCDEF")] && !errno;
}

static bool is_argument(const char *text)
{
	return mw_text_starts(text, "arg") && text[strlen("arg")] &&
	       strspn(text + strlen("arg"), DIGITS) == strlen(text) - strlen("arg");
}

static const char *parse_term(char *text, struct mw_term *term)
{
	const char *body = mw_expr_trim(strsep(&text, ":"));

	if (!*body)
		return "a value is missing";
	if (text && !parse_width(mw_expr_trim(text), term))
		return "a width is one of :i8, :i16, :i32, :i64, :u8, :u16, :u32 and :u64";
	if (strchr(DIGITS, *body)) {
		term->kind = MW_TERM_NUMBER;
		if (text)
			return "a number takes no width";
		return parse_number(body, &term->number) ? NULL
							 : "that is no whole number of 64 bits";
	}
	if (is_argument(body)) {
		term->kind = MW_TERM_ARGUMENT;
		if (!mw_parse_count(body + strlen("arg"), &term->number) || !term->number ||
		    term->number > MW_MAX_ARGUMENT)
			return "arguments run from arg1 to arg16";
		return NULL;
	}
	if (!mw_expr_is_name(body))
		return "a value is argN, a parameter's name, a number, or a product of two of these";
	term->kind = MW_TERM_PARAMETER;
	term->name = mw_strdup(body);
	return NULL;
}

const char *mw_expr_parse(const char *text, struct mw_expr *expr)
{
	MW_FREED char *copy = mw_strdup(text);

	*expr = (struct mw_expr){ 0 };
	for (char *rest = copy; rest;) {
		if (expr->count == MW_COUNT(expr->terms))
			return "a product has two factors";

		const char *fault = parse_term(strsep(&rest, "*"), &expr->terms[expr->count++]);

		if (fault)
			return fault;
	}
	return NULL;
}

void mw_expr_clear(struct mw_expr *expr)
{
	for (unsigned i = 0; i < expr->count; i++)
		free(expr->terms[i].name);
	*expr = (struct mw_expr){ 0 };
}

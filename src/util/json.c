#include "util/json.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/alloc.h"
#include "util/scoped.h"
#include "util/text.h"

#define INDENT 2
#define READABLE_DIGITS 12
#define EXACT_DIGITS 17

static bool is_readable(const struct mw_json *json)
{
	return json->style == MW_JSON_READABLE;
}

static bool needs_escape(const struct mw_json *json, uint32_t code)
{
	return code < ' ' || code == '"' || code == '\\' ||
	       (is_readable(json) ? code > 0x7f : code == '<');
}

static void write_escape(FILE *out, uint32_t code)
{
	static const char special[] = "\"\\\b\f\n\r\t";
	const char *found = code < 0x80 ? strchr(special, (int)code) : NULL;

	if (found)
		fprintf(out, "\\%c", "\"\\bfnrt"[found - special]);
	else if (code == '<')
		fputs("\\u003c", out);
	else if (code < 0x10000)
		fprintf(out, "\\u%04" PRIX32, code);
	else /* A pair of surrogates. */
		fprintf(out, "\\u%04" PRIX32 "\\u%04" PRIX32, 0xd800 + ((code - 0x10000) >> 10),
			0xdc00 + (code & 0x3ff));
}

static void write_string(const struct mw_json *json, const char *text)
{
	putc_unlocked('"', json->out);
	while (*text) {
		uint32_t code = 0;
		size_t len = mw_text_decode(text, &code);

		if (!len)
			fprintf(json->out, "\\\\x%02x", (unsigned char)*text++);
		else if (needs_escape(json, code))
			write_escape(json->out, code);
		else
			for (size_t i = 0; i < len; i++)
				putc_unlocked(text[i], json->out);
		text += len;
	}
	putc_unlocked('"', json->out);
}

static void new_line(const struct mw_json *json)
{
	fprintf(json->out, "\n%*s", is_readable(json) ? (int)json->depth * INDENT : 0, "");
}

static void begin_value(struct mw_json *json, const char *key)
{
	struct mw_json_level *level = &json->levels[json->depth];

	if (level->has_values)
		putc_unlocked(',', json->out);
	if (level->line_each || json->breaks_next)
		new_line(json);
	else if (level->has_values && is_readable(json))
		putc_unlocked(' ', json->out);
	level->has_values = true;
	json->breaks_next = false;
	if (key) {
		write_string(json, key);
		fputs(is_readable(json) ? ": " : ":", json->out);
	}
}

static void write_word(struct mw_json *json, const char *key, const char *word)
{
	begin_value(json, key);
	fputs(word, json->out);
}

static void open_level(struct mw_json *json, const char *key, const char *brackets, bool line_each)
{
	assert(json->depth + 1 < MW_JSON_MAX_DEPTH);
	begin_value(json, key);
	putc_unlocked(brackets[0], json->out);
	json->levels[++json->depth] =
		(struct mw_json_level){ .closer = brackets[1], .line_each = line_each };
}

void mw_json_object(struct mw_json *json, const char *key)
{
	open_level(json, key, "{}", false);
}

void mw_json_array(struct mw_json *json, const char *key)
{
	open_level(json, key, "[]", false);
}

void mw_json_tall_object(struct mw_json *json, const char *key)
{
	open_level(json, key, "{}", true);
}

void mw_json_tall_array(struct mw_json *json, const char *key)
{
	open_level(json, key, "[]", true);
}

void mw_json_end(struct mw_json *json)
{
	assert(json->depth);

	const struct mw_json_level *level = &json->levels[json->depth--];

	if (level->line_each && level->has_values && is_readable(json))
		new_line(json);
	putc_unlocked(level->closer, json->out);
}

void mw_json_break(struct mw_json *json)
{
	json->breaks_next = true;
}

void mw_json_text(struct mw_json *json, const char *key, const char *text)
{
	begin_value(json, key);
	if (text)
		write_string(json, text);
	else
		fputs("null", json->out);
}

void mw_json_printable(struct mw_json *json, const char *key, const char *text)
{
	MW_FREED char *safe = text ? mw_text_printable(text) : NULL;

	mw_json_text(json, key, safe);
}

void mw_json_integer(struct mw_json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void mw_json_count(struct mw_json *json, const char *key, uint64_t count)
{
	mw_json_integer(json, key, (int64_t)MW_MIN(count, (uint64_t)INT64_MAX));
}

/* It never reads as an integer, and its exponent has no plus sign or leading zero. */
void mw_json_real(struct mw_json *json, const char *key, double value)
{
	char text[32];

	if (!isfinite(value)) {
		mw_json_null(json, key);
		return;
	}
	snprintf(text, sizeof(text), "%.*g", is_readable(json) ? READABLE_DIGITS : EXACT_DIGITS,
		 value);

	const char *exponent = strchr(text, 'e');

	begin_value(json, key);
	if (exponent)
		fprintf(json->out, "%.*se%ld", (int)(exponent - text), text,
			strtol(exponent + 1, NULL, 10));
	else
		fprintf(json->out, "%s%s", text, strchr(text, '.') ? "" : ".0");
}

void mw_json_bool(struct mw_json *json, const char *key, bool value)
{
	write_word(json, key, value ? "true" : "false");
}

void mw_json_null(struct mw_json *json, const char *key)
{
	write_word(json, key, "null");
}

void mw_json_optional(struct mw_json *json, const char *key, bool known, int64_t value)
{
	if (known)
		mw_json_integer(json, key, value);
	else
		mw_json_null(json, key);
}

void mw_json_repeat(struct mw_json *json, const char *items)
{
	write_word(json, NULL, items);
}

#include "util/text.h"

#include <stdio.h>
#include <string.h>

#include "util/alloc.h"

size_t mw_text_decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;

	size_t len = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;

	*code &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[len] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return len;
}

static bool is_ascii(uint32_t code)
{
	return code >= 0x20 && code < 0x7f;
}

static bool is_printable(uint32_t code)
{
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return is_ascii(code) || (code >= 0xa0 && !reorders);
}

static char *escape(const char *text, bool (*keep)(uint32_t code))
{
	char *copy = mw_alloc(strlen(text) + 1, 4);
	char *out = copy;

	while (*text) {
		uint32_t code = 0;
		size_t len = mw_text_decode(text, &code);

		if (len && (!keep || keep(code))) {
			out = mempcpy(out, text, len);
			text += len;
		} else {
			out += snprintf(out, 5, "\\x%02x", (unsigned char)*text++);
		}
	}
	return mw_resize(copy, (size_t)(out - copy) + 1, 1);
}

char *mw_text_utf8(const char *text)
{
	return escape(text, NULL);
}

char *mw_text_printable(const char *text)
{
	return escape(text, is_printable);
}

char *mw_text_ascii(const char *text)
{
	return escape(text, is_ascii);
}

const char *mw_text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool mw_text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool mw_text_ends(const char *text, const char *suffix)
{
	size_t len = strlen(text);
	size_t suffix_len = strlen(suffix);

	return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

#include "report/layout.h"

#include <inttypes.h>
#include <string.h>
#include <wchar.h>

#include "util/alloc.h"
#include "util/text.h"

#define DEFAULT_COLUMNS 80
#define FEWEST_COLUMNS 60
#define MOST_COLUMNS 200
#define FIRST_WIDE_CHARACTER 0x1100

struct mw_layout mw_layout_of(FILE *out, const struct mw_report_options *options)
{
	unsigned columns = options->columns ? options->columns : DEFAULT_COLUMNS;

	return (struct mw_layout){ .out = out,
				   .columns = MW_MIN(MW_MAX(columns, FEWEST_COLUMNS), MOST_COLUMNS),
				   .colour = options->colour,
				   .utf8 = options->utf8 };
}

static size_t width_of(uint32_t code)
{
	int width = wcwidth((wchar_t)code);

	/* Outside a UTF-8 locale wcwidth knows nothing; a guess that is too wide does no harm. */
	if (width < 0)
		return code < FIRST_WIDE_CHARACTER ? 1 : 2;
	return (size_t)width;
}

/* The bytes of text that fit in `columns`; their width goes to *used. */
static size_t measure(const char *text, size_t columns, size_t *used)
{
	size_t len = 0;

	for (*used = 0; text[len];) {
		uint32_t code = 0;
		size_t step = mw_text_decode(text + len, &code);

		if (*used + width_of(code) > columns)
			break;
		*used += width_of(code);
		len += step ? step : 1;
	}
	return len;
}

size_t mw_text_width(const char *text)
{
	size_t used = 0;

	measure(text, SIZE_MAX, &used);
	return used;
}

char *mw_text_escape(const char *text, bool utf8)
{
	return utf8 ? mw_text_printable(text) : mw_text_ascii(text);
}

char *mw_text_fit(const char *text, size_t columns, bool utf8)
{
	MW_FREED char *safe = mw_text_escape(text, utf8);
	size_t mark = MW_MIN(columns, strlen(MW_ELLIPSIS));
	size_t used = 0;

	if (mw_text_width(safe) <= columns)
		return mw_strdup(safe);
	return mw_format("%.*s%.*s", (int)measure(safe, columns - mark, &used), safe, (int)mark,
			 MW_ELLIPSIS);
}

static void put_emphasised(const struct mw_layout *layout, enum mw_emphasis emphasis,
			   const char *text, size_t len)
{
	static const char *const codes[] = { [MW_EMPHASIS_HEADING] = "1",
					     [MW_EMPHASIS_FAINT] = "2",
					     [MW_EMPHASIS_WARNING] = "33",
					     [MW_EMPHASIS_ALARM] = "1;31" };

	if (layout->colour && emphasis != MW_EMPHASIS_PLAIN)
		fprintf(layout->out, "\033[%sm%.*s\033[0m", codes[emphasis], (int)len, text);
	else
		fwrite(text, 1, len, layout->out);
}

void mw_layout_put(const struct mw_layout *layout, enum mw_emphasis emphasis, const char *format,
		   ...)
{
	va_list args;

	va_start(args, format);
	MW_FREED char *text = mw_vformat(format, args);
	va_end(args);

	MW_FREED char *safe = mw_text_escape(text, layout->utf8);

	put_emphasised(layout, emphasis, safe, strlen(safe));
}

void mw_layout_line(const struct mw_layout *layout, enum mw_emphasis emphasis, const char *format,
		    ...)
{
	va_list args;

	va_start(args, format);
	MW_FREED char *text = mw_vformat(format, args);
	va_end(args);

	MW_FREED char *safe = mw_text_fit(text, layout->columns, layout->utf8);

	put_emphasised(layout, emphasis, safe, strlen(safe));
	fputc('\n', layout->out);
}

/* At a space, but not the one in "12 MiB". `at` is not 0. */
static bool may_break(const char *text, size_t at)
{
	bool after_digit = text[at - 1] >= '0' && text[at - 1] <= '9';

	return text[at] == ' ' &&
	       !(after_digit && text[at + 1] && mw_text_starts(text + at + 2, "iB"));
}

/* A word that is longer than the line stays whole, so that a path can be copied. */
static size_t line_length(const char *text, size_t columns)
{
	size_t used = 0;
	size_t len = measure(text, columns, &used);
	size_t indent = strspn(text, " ");

	if (!text[len])
		return len;
	while (len > indent && !may_break(text, len))
		len--;
	return len > indent ? len : indent + strcspn(text + indent, " ");
}

void mw_layout_wrap(const struct mw_layout *layout, enum mw_emphasis emphasis, unsigned hang,
		    const char *format, ...)
{
	va_list args;

	va_start(args, format);
	MW_FREED char *text = mw_vformat(format, args);
	va_end(args);

	MW_FREED char *safe = mw_text_escape(text, layout->utf8);

	for (const char *at = safe; *at; at += strspn(at, " ")) {
		unsigned indent = at == safe ? 0 : hang;
		size_t len = line_length(at, layout->columns - indent);

		fprintf(layout->out, "%*s", (int)indent, "");
		put_emphasised(layout, emphasis, at, len);
		fputc('\n', layout->out);
		at += len;
	}
}

struct mw_shown mw_show_count(uint64_t count)
{
	struct mw_shown digits;
	struct mw_shown shown = { 0 };
	int len = snprintf(digits.text, sizeof(digits.text), "%" PRIu64, count);
	char *out = shown.text;

	for (int i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits.text[i];
	}
	return shown;
}

struct mw_shown mw_show_change(int64_t bytes)
{
	struct mw_shown shown;

	snprintf(shown.text, sizeof(shown.text), "%s%.24s", bytes > 0 ? "+" : "",
		 mw_show_size(bytes).text);
	return shown;
}

struct mw_shown mw_show_share(int64_t part, int64_t whole)
{
	struct mw_shown shown = { 0 };

	if (part <= 0 || whole <= 0)
		return shown;

	double percent = 100 * (double)part / (double)whole;

	if (percent < 0.5)
		return (struct mw_shown){ "<1%" };
	snprintf(shown.text, sizeof(shown.text), "%.0f%%", percent);
	return shown;
}

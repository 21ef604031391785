/* Text for people: measured in columns, escaped, wrapped and coloured. */
#ifndef MW_REPORT_LAYOUT_H
#define MW_REPORT_LAYOUT_H

#include "report/report.h"
#include "util/units.h"

#define MW_ELLIPSIS "..."

enum mw_emphasis {
	MW_EMPHASIS_PLAIN,
	MW_EMPHASIS_HEADING,
	MW_EMPHASIS_FAINT,
	MW_EMPHASIS_WARNING,
	MW_EMPHASIS_ALARM
};

struct mw_layout {
	FILE *out;
	unsigned columns;
	bool colour, utf8;
};

struct mw_layout mw_layout_of(FILE *out, const struct mw_report_options *options);

/* The columns that escaped text takes. */
size_t mw_text_width(const char *text);

/* Escapes text for a terminal. Free the result. */
char *mw_text_escape(const char *text, bool utf8);

/* The same, cut to `columns` with an ellipsis. */
char *mw_text_fit(const char *text, size_t columns, bool utf8);

/* Each of these escapes what it formats. */

/* A piece of a line. */
void mw_layout_put(const struct mw_layout *layout, enum mw_emphasis emphasis, const char *format,
		   ...) __attribute__((format(printf, 3, 4)));

/* A whole line, cut at the margin. */
void mw_layout_line(const struct mw_layout *layout, enum mw_emphasis emphasis, const char *format,
		    ...) __attribute__((format(printf, 3, 4)));

/* A paragraph, broken at spaces; its later lines are indented by `hang`. */
void mw_layout_wrap(const struct mw_layout *layout, enum mw_emphasis emphasis, unsigned hang,
		    const char *format, ...) __attribute__((format(printf, 4, 5)));

struct mw_shown mw_show_count(uint64_t count);              /* 1,234,567 */
struct mw_shown mw_show_change(int64_t bytes);              /* +1.5 KiB */
struct mw_shown mw_show_share(int64_t part, int64_t whole); /* 72%, <1%; empty if it is none */

static inline const char *mw_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif

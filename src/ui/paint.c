#define NCURSES_WIDECHAR 1

#include "ui/paint.h"

#include <curses.h>
#include <langinfo.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <wchar.h>

#include "util/scoped.h"
#include "util/text.h"
#include "util/vec.h"

#define USUAL_COLOUR (-1)
#define GREY 244
#define EIGHTHS 8

static const struct {
	short text, ground;
	attr_t with_colour, without;
} styles[MW_STYLE_COUNT] = {
	[MW_STYLE_PLAIN] = { USUAL_COLOUR, USUAL_COLOUR, A_NORMAL, A_NORMAL },
	[MW_STYLE_STRONG] = { USUAL_COLOUR, USUAL_COLOUR, A_BOLD, A_BOLD },
	[MW_STYLE_FAINT] = { GREY, USUAL_COLOUR, A_NORMAL, A_DIM },
	[MW_STYLE_LABEL] = { COLOR_CYAN, USUAL_COLOUR, A_NORMAL, A_NORMAL },
	[MW_STYLE_LOCATION] = { COLOR_GREEN, USUAL_COLOUR, A_NORMAL, A_NORMAL },
	[MW_STYLE_GROWN] = { COLOR_RED, USUAL_COLOUR, A_BOLD, A_BOLD },
	[MW_STYLE_SHRUNK] = { COLOR_GREEN, USUAL_COLOUR, A_NORMAL, A_NORMAL },
	[MW_STYLE_GRAPH] = { COLOR_CYAN, USUAL_COLOUR, A_NORMAL, A_NORMAL },
	[MW_STYLE_NOTICE] = { COLOR_YELLOW, USUAL_COLOUR, A_BOLD, A_BOLD },
	[MW_STYLE_HEADING] = { COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_REVERSE },
	[MW_STYLE_SELECTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE | A_BOLD },
	[MW_STYLE_BUTTON] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[MW_STYLE_ALERT] = { COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_REVERSE | A_BOLD },
};

/* In ASCII and in UTF-8; each is one column wide. */
static const char *const glyphs[MW_GLYPH_COUNT][2] = {
	[MW_GLYPH_MORE] = { "~", "…" },       [MW_GLYPH_RULE] = { "-", "─" },
	[MW_GLYPH_HEAVY_RULE] = { "=", "━" }, [MW_GLYPH_AXIS] = { "|", "│" },
	[MW_GLYPH_FALLING] = { "-", "▽" },    [MW_GLYPH_RISING] = { "+", "△" },
	[MW_GLYPH_UNKNOWN] = { "-", "·" },    [MW_GLYPH_POINTER] = { ">", "▸" },
	[MW_GLYPH_KNOB] = { "O", "●" },
};
static const char *const heights[2][EIGHTHS + 1] = {
	{ " ", "_", "_", ".", ".", ":", ":", "#", "#" },
	{ " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
};

static bool utf8;
static attr_t attributes[MW_STYLE_COUNT];

void mw_paint_start(void)
{
	const char *no_colour = getenv("NO_COLOR");
	bool colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		      use_default_colors() == OK;

	utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	for (int style = 0; style < MW_STYLE_COUNT; style++) {
		attributes[style] = styles[style].without;
		if (colour && styles[style].text < COLORS &&
		    init_pair((short)(style + 1), styles[style].text, styles[style].ground) == OK)
			attributes[style] = COLOR_PAIR(style + 1) | styles[style].with_colour;
	}
}

bool mw_paint_utf8(void)
{
	return utf8;
}

const char *mw_glyph(enum mw_glyph glyph)
{
	return glyphs[glyph][utf8];
}

struct mw_rect mw_paint_begin(void)
{
	erase();
	return (struct mw_rect){ .height = LINES, .width = COLS };
}

void mw_paint_end(void)
{
	refresh();
}

struct mw_rect mw_rect_take_top(struct mw_rect *area, int height)
{
	struct mw_rect part = *area;

	part.height = MW_MAX(0, MW_MIN(height, area->height));
	area->y += part.height;
	area->height -= part.height;
	return part;
}

struct mw_rect mw_rect_take_bottom(struct mw_rect *area, int height)
{
	struct mw_rect part = *area;

	*area = mw_rect_take_top(&part, part.height - height);
	return part;
}

struct mw_rect mw_rect_take_right(struct mw_rect *area, int width)
{
	struct mw_rect part = *area;

	part.width = MW_MAX(0, MW_MIN(width, area->width));
	area->width -= part.width;
	part.x += area->width;
	return part;
}

bool mw_rect_holds(struct mw_rect area, int y, int x)
{
	return y >= area.y && y < area.y + area.height && x >= area.x && x < area.x + area.width;
}

struct mw_pen mw_pen_at(struct mw_rect area, int line)
{
	bool inside = line >= 0 && line < area.height;

	return (struct mw_pen){ area.y + line, area.x, area.x + (inside ? area.width : 0),
				MW_STYLE_PLAIN };
}

void mw_pen_band(struct mw_pen *pen, enum mw_style style)
{
	pen->band = style;

	struct mw_pen filler = *pen;

	mw_pen_repeat(&filler, style, " ", pen->end - pen->x);
}

struct wide {
	wchar_t *text;
	int columns;
};

static struct wide widen(const char *text)
{
	MW_FREED char *safe = utf8 ? mw_text_printable(text) : mw_text_ascii(text);
	struct wide wide = { .text = mw_alloc(strlen(safe) + 1, sizeof(wchar_t)) };
	wchar_t *out = wide.text;

	for (const char *at = safe; *at; out++) {
		uint32_t code = 0;

		at += mw_text_decode(at, &code);
		/* Terminals disagree about what has no width, so that is not sent. */
		*out = wcwidth((wchar_t)code) > 0 ? (wchar_t)code : L'?';
		wide.columns += wcwidth(*out);
	}
	return wide;
}

int mw_text_columns(const char *text)
{
	struct wide wide = widen(text);

	free(wide.text);
	return wide.columns;
}

/* How many characters fit; *columns goes down by their width. */
static int fitting(const wchar_t *text, int *columns)
{
	int count = 0;

	for (; text[count] && wcwidth(text[count]) <= *columns; count++)
		*columns -= wcwidth(text[count]);
	return count;
}

/* Writes what fits before column `end`, and returns how many characters that is. */
static int put(struct mw_pen *pen, enum mw_style style, const wchar_t *text, int end)
{
	int room = MW_MAX(0, end - pen->x);
	int left = room;
	int count = fitting(text, &left);

	if (count) {
		attrset(attributes[pen->band ? pen->band : style]);
		mvaddnwstr(pen->y, pen->x, text, count);
	}
	pen->x += room - left;
	return count;
}

void mw_pen_repeat(struct mw_pen *pen, enum mw_style style, const char *glyph, int count)
{
	struct wide wide = widen(glyph);

	for (int i = 0; i < count && pen->x < pen->end; i++)
		put(pen, style, wide.text, pen->end);
	free(wide.text);
}

void mw_pen_text(struct mw_pen *pen, enum mw_style style, const char *text)
{
	struct wide wide = widen(text);
	bool cut = wide.columns > pen->end - pen->x;

	put(pen, style, wide.text, pen->end - cut);
	if (cut) {
		mw_pen_repeat(pen, style, mw_glyph(MW_GLYPH_MORE), 1);
		pen->x = MW_MAX(pen->x, pen->end);
	}
	free(wide.text);
}

void mw_pen_format(struct mw_pen *pen, enum mw_style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	MW_FREED char *text = mw_vformat(format, args);

	va_end(args);
	mw_pen_text(pen, style, text);
}

void mw_pen_field(struct mw_pen *pen, enum mw_style style, int width, const char *text)
{
	struct mw_pen field = *pen;

	field.end = MW_MIN(pen->end, pen->x + abs(width));
	mw_pen_repeat(&field, style, " ", width - mw_text_columns(text));
	mw_pen_text(&field, style, text);
	mw_pen_repeat(&field, style, " ", field.end - field.x);
	pen->x += abs(width);
}

void mw_pen_last(struct mw_pen *pen, enum mw_style style, const char *text)
{
	struct mw_pen last = *pen;
	int columns = mw_text_columns(text);

	last.x = MW_MAX(pen->x, pen->end - columns);
	pen->end = MW_MIN(pen->end, last.x);
	mw_pen_text(&last, style, text);
}

/* Rounds, but only nothing is drawn as nothing. */
static int portion(double share, int whole)
{
	return share > 0 ? MW_MAX(1, (int)lround(MW_MIN(share, 1) * whole)) : 0;
}

void mw_pen_meter(struct mw_pen *pen, enum mw_style style, int width, double share)
{
	int filled = portion(share, width);

	mw_pen_repeat(pen, style, "|", filled);
	mw_pen_repeat(pen, style, " ", width - filled);
}

/* On `last_line` it stops folding. */
static int fold(struct mw_rect area, int line, int last_line, enum mw_style style, const char *text)
{
	struct wide wide = widen(text);
	wchar_t *rest = wide.text;
	int lines = 0;

	do {
		struct mw_pen pen = mw_pen_at(area, line + lines++);
		int room = area.width;
		int count = fitting(rest, &room);
		int word_end = count;

		if (line + lines > last_line && rest[count]) {
			put(&pen, style, rest, pen.end - 1);
			mw_pen_repeat(&pen, style, mw_glyph(MW_GLYPH_MORE), 1);
			break;
		}
		while (rest[count] && word_end > count / 2 && rest[word_end - 1] != L' ')
			word_end--;
		count = MW_MAX(1, word_end > count / 2 ? word_end : count);

		wchar_t next = *rest ? rest[count] : 0;

		if (!*rest)
			break;
		rest[count] = 0;
		put(&pen, style, rest, pen.end);
		rest += count;
		*rest = next;
	} while (*rest);
	free(wide.text);
	return lines;
}

int mw_paint_wrapped(struct mw_rect area, int line, enum mw_style style, const char *text)
{
	return fold(area, line, INT_MAX, style, text);
}

void mw_paint_cut(struct mw_rect area, enum mw_style style, const char *text)
{
	fold(area, 0, area.height - 1, style, text);
}

void mw_paint_columns(struct mw_rect area, enum mw_style style, const int64_t *values, int64_t top)
{
	for (int line = 0; line < area.height; line++) {
		struct mw_pen pen = mw_pen_at(area, line);
		int below = (area.height - 1 - line) * EIGHTHS;

		for (int i = 0; i < area.width; i++) {
			double share = top > 0 ? (double)values[i] / (double)top : 0;
			int height = portion(share, area.height * EIGHTHS) - below;

			mw_pen_text(&pen, style, heights[utf8][MW_MAX(0, MW_MIN(height, EIGHTHS))]);
		}
	}
}

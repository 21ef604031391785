/* Puts text and graphs on the screen: escaped, clipped, and in what the terminal can show. */
#ifndef MW_UI_PAINT_H
#define MW_UI_PAINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mw_style {
	MW_STYLE_PLAIN,
	MW_STYLE_STRONG,
	MW_STYLE_FAINT,
	MW_STYLE_LABEL,
	MW_STYLE_LOCATION, /* A file and line. */
	MW_STYLE_GROWN,
	MW_STYLE_SHRUNK,
	MW_STYLE_GRAPH,
	MW_STYLE_NOTICE,
	MW_STYLE_HEADING,
	MW_STYLE_SELECTED,
	MW_STYLE_BUTTON,
	MW_STYLE_ALERT,
	MW_STYLE_COUNT
};

enum mw_glyph {
	MW_GLYPH_MORE,
	MW_GLYPH_RULE,
	MW_GLYPH_HEAVY_RULE,
	MW_GLYPH_AXIS,
	MW_GLYPH_FALLING,
	MW_GLYPH_RISING,
	MW_GLYPH_POINTER,
	MW_GLYPH_KNOB,
	MW_GLYPH_UNKNOWN,
	MW_GLYPH_COUNT
};

struct mw_rect {
	int y, x, height, width;
};

/* Writes along line y, from x up to end. On a band, everything takes the band's style. */
struct mw_pen {
	int y, x, end;
	enum mw_style band;
};

/* After ncurses has started. */
void mw_paint_start(void);
bool mw_paint_utf8(void);
const char *mw_glyph(enum mw_glyph glyph);

/* Clears the next frame and gives its size; shows it. */
struct mw_rect mw_paint_begin(void);
void mw_paint_end(void);

/* Cut so many lines off the top or the bottom of an area, or columns off its right. */
struct mw_rect mw_rect_take_top(struct mw_rect *area, int height);
struct mw_rect mw_rect_take_bottom(struct mw_rect *area, int height);
struct mw_rect mw_rect_take_right(struct mw_rect *area, int width);
bool mw_rect_holds(struct mw_rect area, int y, int x);

/* A pen for one line of an area; outside the area it writes nothing. */
struct mw_pen mw_pen_at(struct mw_rect area, int line);
void mw_pen_band(struct mw_pen *pen, enum mw_style style);

/* Text may be any bytes. What does not fit ends in an ellipsis. */
int mw_text_columns(const char *text);
void mw_pen_text(struct mw_pen *pen, enum mw_style style, const char *text);
void mw_pen_format(struct mw_pen *pen, enum mw_style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void mw_pen_repeat(struct mw_pen *pen, enum mw_style style, const char *glyph, int count);

/* In a field of so many columns; as with printf, a negative width aligns to the left. */
void mw_pen_field(struct mw_pen *pen, enum mw_style style, int width, const char *text);

/* At the right end of the line, which then ends before it. */
void mw_pen_last(struct mw_pen *pen, enum mw_style style, const char *text);

/* Fills `share` (0 to 1) of the width. */
void mw_pen_meter(struct mw_pen *pen, enum mw_style style, int width, double share);

/* Folds text into the area from `line` on, which may lie above it. Returns the lines it takes. */
int mw_paint_wrapped(struct mw_rect area, int line, enum mw_style style, const char *text);

/* The same from the top; what the area has no room for ends in an ellipsis. */
void mw_paint_cut(struct mw_rect area, enum mw_style style, const char *text);

/* A column for each of area.width values, with an axis that runs from 0 to `top`. */
void mw_paint_columns(struct mw_rect area, enum mw_style style, const int64_t *values, int64_t top);

#endif

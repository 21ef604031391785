/* Paragraphs and stacks, one below the other, in an area that they may be scrolled through. */
#ifndef MW_UI_SHEET_H
#define MW_UI_SHEET_H

#include "ui/state.h"

/* Lines are counted from the top of the text; `line` is where the next one falls in the area. */
struct mw_sheet {
	const struct mw_ui *ui;
	struct mw_rect area;
	int line;
	bool whole;    /* Fold long names rather than cut them. */
	int user_line; /* Where the user's code starts. */
};

/* NULL writes nothing. */
void mw_sheet_text(struct mw_sheet *sheet, enum mw_style style, const char *text);
void mw_sheet_format(struct mw_sheet *sheet, enum mw_style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void mw_sheet_stack(struct mw_sheet *sheet, mw_stack_id stack);

#endif

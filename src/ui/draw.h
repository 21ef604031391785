/* The parts of the screen. Each draws inside the area that it is given, however small. */
#ifndef MW_UI_DRAW_H
#define MW_UI_DRAW_H

#include "ui/state.h"
#include "util/units.h"

/* One whole frame. */
void mw_draw(struct mw_ui *ui);

/* Cuts the lines that it uses off the top of the area. */
void mw_draw_header(struct mw_ui *ui, struct mw_rect *area);
void mw_draw_list(struct mw_ui *ui, struct mw_rect area);
void mw_draw_pane(struct mw_ui *ui, struct mw_rect area);

/* A process's title or command, with its first word strong. */
void mw_draw_command(struct mw_pen *pen, const char *command, bool alive);

/* Of the run until now. history_of is an entry, or NULL for the whole of the metric on show. */
void mw_draw_graph(struct mw_ui *ui, struct mw_rect area, const struct mw_table_entry *history_of);

#endif

/* The findings and the footprint: in brief below the title, and in full on a screen of their own.
 */
#ifndef MW_UI_OVERVIEW_H
#define MW_UI_OVERVIEW_H

#include "ui/state.h"

/* Of what is shown: now, or as in the summary once the run has ended. */
enum mw_moment mw_overview_moment(const struct mw_snapshot *snapshot);

/* Cuts the lines that it uses, at most `lines`, off the top of the area. */
void mw_overview_draw_brief(struct mw_ui *ui, struct mw_rect *area, int lines);

/* Writes the whole from its line `first` on, and returns how many lines it has. */
int mw_overview_write(const struct mw_ui *ui, struct mw_rect area, int first);

#endif

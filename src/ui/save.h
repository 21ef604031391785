#ifndef MW_UI_SAVE_H
#define MW_UI_SAVE_H

#include "report/formats/table.h"
#include "ui/state.h"

/* Writes the snapshot on show to a new file in the current folder, and says how that went. */
void mw_ui_save(struct mw_ui *ui, enum mw_format format, const char *extension);

#endif

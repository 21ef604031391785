/* Unwinding that follows every register. */
#ifndef MW_UNWIND_ROW_H
#define MW_UNWIND_ROW_H

#include "unwind/cursor.h"

/* Steps to the caller by a whole row of an unwind table. False if something is not known. */
bool mw_cursor_step_by_row(struct mw_cursor *cursor, Dwarf_Frame *row);

#endif

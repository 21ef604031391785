/* The DWARF expressions of unwind tables. Both fail on what is unknown, unreadable or malformed. */
#ifndef MW_UNWIND_EXPRESSION_H
#define MW_UNWIND_EXPRESSION_H

#include "unwind/cursor.h"

/* The number that ops compute. */
bool mw_expression_value(struct mw_cursor *cursor, const Dwarf_Op *ops, size_t count,
			 uint64_t *value);

/* What stands at the location that ops describe. count is not 0. */
bool mw_expression_locate(struct mw_cursor *cursor, const Dwarf_Op *ops, size_t count, uint64_t cfa,
			  uint64_t *value);

#endif

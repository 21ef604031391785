/* A stack, for people. */
#ifndef MW_REPORT_CALLS_H
#define MW_REPORT_CALLS_H

#include "query/walk.h"
#include "report/layout.h"

/* A call a line, with file, line and module: at most `most` of them, or all if that is 0. */
void mw_write_calls(const struct mw_layout *layout, struct mw_stack_walk walk, unsigned indent,
		    size_t most);

#endif

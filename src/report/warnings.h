/* Warnings, for people. */
#ifndef MW_REPORT_WARNINGS_H
#define MW_REPORT_WARNINGS_H

#include "report/report.h"

/* Whether it only informs, and is no sign of trouble. */
bool mw_warning_is_note(const struct mw_stacks *stacks, const struct mw_warning *warning);

/*
 * The warnings, after an empty line if there are any. Unless `all`, only a few of each kind, and
 * not an OOM kill, which the summary puts first.
 */
void mw_write_warnings(const struct mw_report *report, bool all);

#endif

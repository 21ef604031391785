/* Warnings, for people. */
#ifndef MW_REPORT_WARNINGS_H
#define MW_REPORT_WARNINGS_H

#include "report/report.h"

/* Whether it only informs, and is no sign of trouble. */
bool mw_warning_is_note(const struct mw_stacks *stacks, const struct mw_warning *warning);

enum mw_warnings_shown {
	MW_WARNINGS_ALL,
	MW_WARNINGS_FEW,          /* Of each kind; and no OOM kill, which the summary puts first. */
	MW_WARNINGS_WITHOUT_NOTES /* Otherwise the same. */
};

/* The warnings, after an empty line if there are any. */
void mw_write_warnings(const struct mw_report *report, enum mw_warnings_shown shown);

#endif

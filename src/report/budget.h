/* --max: judges the budgets, and names the code that broke one. */
#ifndef MW_REPORT_BUDGET_H
#define MW_REPORT_BUDGET_H

#include "report/report.h"

/* Judges each --max. If `explain`, those that are exceeded or in doubt are described. */
struct mw_error *mw_budgets_judge(const struct mw_report *report, bool explain, bool *exceeded);

/* Describes the same, after an empty line if there are any. Returns whether one was exceeded. */
bool mw_write_budgets(const struct mw_report *report);

/* A figure, and the stack that is responsible for it. */
void mw_budget_blame(const struct mw_layout *layout, const struct mw_rows *rows,
		     const struct mw_row *row, const char *figure);

#endif

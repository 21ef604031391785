/* --max: what counts toward a budget, and who is to blame. */
#ifndef MW_REPORT_BUDGET_H
#define MW_REPORT_BUDGET_H

#include <jansson.h>

#include "report/formats.h"

/* A row for each stack that counts toward a budget; folded rows are those that do not. */
struct mw_view mw_budget_view(const struct mw_report *report, enum mw_metric metric,
			      enum mw_moment at);

/* The figure less [memwatch], and at `end` less what is suppressed. It must have been measured. */
int64_t mw_budget_value(const struct mw_report *report, enum mw_metric metric, enum mw_moment at);

/* An error if the figure that the budget limits was not measured. */
struct mw_error *mw_budget_check(const struct mw_snapshot *snapshot,
				 const struct mw_budget *budget);

/* Judges each --max. If `explain`, those that are exceeded are described in the report. */
struct mw_error *mw_budgets_judge(const struct mw_report *report, bool explain, bool *exceeded);

/* A figure, and the stack that is responsible for it. */
void mw_budget_blame(const struct mw_layout *layout, const struct mw_rows *rows,
		     const struct mw_row *row, const char *figure);

json_t *mw_budget_json(const struct mw_report *report, const struct mw_budget *budget);

#endif

/* A comparison, for people. */
#ifndef MW_REPORT_DIFF_TEXT_H
#define MW_REPORT_DIFF_TEXT_H

#include "report/diff/compare.h"

void mw_comparison_write_text(const struct mw_comparison *comparison);

/* Says that a --max-growth failed, and names the stacks that grew most. */
void mw_comparison_explain(const struct mw_comparison *comparison, const struct mw_budget *budget);

#endif

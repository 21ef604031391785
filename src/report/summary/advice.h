/* The last line of the summary: what to do next. */
#ifndef MW_REPORT_SUMMARY_ADVICE_H
#define MW_REPORT_SUMMARY_ADVICE_H

#include "report/summary/parts.h"

/* The next step, if the findings leave one. `first` is the view of the first list, or NULL. */
void mw_summary_advice(const struct mw_summary *summary, const struct mw_view *first);

/* How to get names, if the largest site has none; else NULL. Free it. */
char *mw_advice_on_names(const struct mw_report *report, const struct mw_view *view);

/* Whether nearly all that was resident at the peak is outside the heap. */
bool mw_summary_bypasses_malloc(const struct mw_report *report);

#endif

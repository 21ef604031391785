/* The top of the summary: what ran, how it ended, and the totals. */
#ifndef MW_REPORT_SUMMARY_HEADLINE_H
#define MW_REPORT_SUMMARY_HEADLINE_H

#include "report/report.h"

/* What ran and how it ended, and then the totals. */
void mw_summary_headline(const struct mw_report *report, const struct mw_view *view);

#endif

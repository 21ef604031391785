/* The first line of the summary: what ran, and how it ended. */
#ifndef MW_REPORT_SUMMARY_TITLE_H
#define MW_REPORT_SUMMARY_TITLE_H

#include "report/report.h"

void mw_summary_title(const struct mw_report *report);

#endif

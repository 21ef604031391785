/* The totals at the top of the summary. */
#ifndef MW_REPORT_SUMMARY_HEADLINE_H
#define MW_REPORT_SUMMARY_HEADLINE_H

#include "report/summary/parts.h"

void mw_summary_headline(const struct mw_summary *summary);

#endif

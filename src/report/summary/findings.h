/* The findings, as the summary shows them. */
#ifndef MW_REPORT_SUMMARY_FINDINGS_H
#define MW_REPORT_SUMMARY_FINDINGS_H

#include "report/summary/parts.h"

/* What was killed or refused. It goes above the totals, and the other findings below. */
void mw_summary_failures(const struct mw_summary *summary);
void mw_summary_findings(const struct mw_summary *summary);

#endif

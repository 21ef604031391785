/* The findings, as the summary shows them. */
#ifndef MW_REPORT_SUMMARY_FINDINGS_H
#define MW_REPORT_SUMMARY_FINDINGS_H

#include "findings/findings.h"
#include "report/report.h"

void mw_summary_findings(const struct mw_report *report, const mw_findings *findings);

#endif

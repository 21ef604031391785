/* Calls and their sizes, and the values that probes saw. */
#ifndef MW_REPORT_SUMMARY_HISTOGRAM_H
#define MW_REPORT_SUMMARY_HISTOGRAM_H

#include "report/report.h"

struct mw_error *mw_write_histogram(const struct mw_report *report);

/* The calls of probed functions: a line for each, or in `full` with their histograms. */
void mw_write_probes(const struct mw_report *report, bool full);

#endif

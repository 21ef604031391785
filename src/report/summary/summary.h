/* The format `text`. Each of its parts that writes anything begins with an empty line. */
#ifndef MW_REPORT_SUMMARY_SUMMARY_H
#define MW_REPORT_SUMMARY_SUMMARY_H

#include "report/report.h"

struct mw_error *mw_write_summary(const struct mw_report *report);

#endif

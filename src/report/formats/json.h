/* The JSON report. Its keys are fixed for good; doc/reports.md lists them. */
#ifndef MW_REPORT_FORMATS_JSON_H
#define MW_REPORT_FORMATS_JSON_H

#include "report/report.h"

struct mw_error *mw_write_json(const struct mw_report *report);

#endif

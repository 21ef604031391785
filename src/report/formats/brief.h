/* The format `brief`: a line for each process. */
#ifndef MW_REPORT_FORMATS_BRIEF_H
#define MW_REPORT_FORMATS_BRIEF_H

#include "report/report.h"

struct mw_error *mw_write_brief(const struct mw_report *report);

#endif

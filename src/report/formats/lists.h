/* The formats that list every site: tsv, folded and stacks. */
#ifndef MW_REPORT_FORMATS_LISTS_H
#define MW_REPORT_FORMATS_LISTS_H

#include "report/report.h"

struct mw_error *mw_write_tsv(const struct mw_report *report);
struct mw_error *mw_write_folded(const struct mw_report *report);
struct mw_error *mw_write_stacks(const struct mw_report *report);

#endif

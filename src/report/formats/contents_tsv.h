/* An inspection's owners and types, as rows of the table of sites. */
#ifndef MW_REPORT_FORMATS_CONTENTS_TSV_H
#define MW_REPORT_FORMATS_CONTENTS_TSV_H

#include "report/report.h"

/* Their `metric` is owner or type. With has_lost, the table has lost, lost_count and owner. */
void mw_contents_tsv(const struct mw_report *report, bool has_lost);

#endif

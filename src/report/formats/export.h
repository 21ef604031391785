/* Writes a snapshot in the format that the user chose. */
#ifndef MW_REPORT_FORMATS_EXPORT_H
#define MW_REPORT_FORMATS_EXPORT_H

#include "report/report.h"

/* The caller checks the stream for write errors. Any thread may call it. */
struct mw_error *mw_report_write(FILE *out, const struct mw_snapshot *snapshot,
				 struct mw_names *names, const struct mw_report_options *options);

#endif

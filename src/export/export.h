/*
 * Pictures, a web page, and the formats of other tools' viewers. Each writes one whole file; the
 * caller checks the stream for write errors. An error says that a figure was not measured.
 */
#ifndef MW_EXPORT_EXPORT_H
#define MW_EXPORT_EXPORT_H

#include "report/report.h"

typedef struct mw_error *mw_exporter(FILE *out, const struct mw_snapshot *snapshot,
				     struct mw_names *names,
				     const struct mw_report_options *options);

mw_exporter mw_export_flamegraph, mw_export_pprof, mw_export_massif, mw_export_speedscope;

/* These want the core's series. */
mw_exporter mw_export_timeline, mw_export_html, mw_export_perfetto;

#endif

/* Pictures, a web page, and the formats of other tools' viewers. */
#ifndef MW_REPORT_FORMATS_WRITERS_H
#define MW_REPORT_FORMATS_WRITERS_H

#include "report/formats/profile.h"

mw_exporter mw_export_flamegraph, mw_export_pprof, mw_export_speedscope;

/* These want the core's series. */
mw_exporter mw_export_timeline, mw_export_html, mw_export_massif, mw_export_perfetto;

#endif

/* A flame graph, as an SVG that stands alone. */
#ifndef MW_REPORT_FORMATS_FLAMEGRAPH_H
#define MW_REPORT_FORMATS_FLAMEGRAPH_H

#include "report/formats/profile.h"

mw_exporter mw_export_flamegraph;

#endif

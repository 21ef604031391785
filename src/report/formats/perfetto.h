/* Counter tracks in the JSON trace event format, which Perfetto and Chromium read. */
#ifndef MW_REPORT_FORMATS_PERFETTO_H
#define MW_REPORT_FORMATS_PERFETTO_H

#include "report/formats/profile.h"

mw_exporter mw_export_perfetto;

#endif

/* speedscope's own format: one profile for each metric and moment. */
#ifndef MW_REPORT_FORMATS_SPEEDSCOPE_H
#define MW_REPORT_FORMATS_SPEEDSCOPE_H

#include "report/formats/profile.h"

mw_exporter mw_export_speedscope;

#endif

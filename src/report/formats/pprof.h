/* A heap profile in pprof's profile.proto, with all names filled in. */
#ifndef MW_REPORT_FORMATS_PPROF_H
#define MW_REPORT_FORMATS_PPROF_H

#include "report/formats/profile.h"

mw_exporter mw_export_pprof;

#endif

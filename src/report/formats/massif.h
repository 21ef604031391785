/* The file that Valgrind's massif writes, for ms_print and massif-visualizer. */
#ifndef MW_REPORT_FORMATS_MASSIF_H
#define MW_REPORT_FORMATS_MASSIF_H

#include "report/formats/profile.h"

mw_exporter mw_export_massif;

#endif

/* Live bytes over time, in total and for the largest rows. */
#ifndef MW_REPORT_FORMATS_TIMELINE_H
#define MW_REPORT_FORMATS_TIMELINE_H

#include "report/formats/profile.h"

mw_exporter mw_export_timeline;

/* The timeline of a metric that has one, as an element of a page. */
void mw_timeline_draw(const struct mw_profile *profile, enum mw_metric metric);

#endif

/* Measures footprint, and what the same readings give: pss, filecache and private. */
#ifndef MW_MEASURE_FOOTPRINT_FOOTPRINT_H
#define MW_MEASURE_FOOTPRINT_FOOTPRINT_H

#include "trace/measurer.h"

/* Those two are added to the tracer first. */
struct mw_measurer *mw_footprint_new(const struct mw_measurer *rss, struct mw_measurer *memfiles);

#endif

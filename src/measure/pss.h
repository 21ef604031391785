/* PSS: only the kernel can divide shared pages, and asking it is slow, so it is sampled. */
#ifndef MW_MEASURE_PSS_H
#define MW_MEASURE_PSS_H

#include "trace/measurer.h"

/* rss, whose growth says when to sample, is added to the tracer first. */
struct mw_measurer *mw_pss_new(const struct mw_measurer *rss);

#endif

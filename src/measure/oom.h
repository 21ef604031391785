/* Observes the memory at an OOM kill, and while a cgroup is close to one. */
#ifndef MW_MEASURE_OOM_H
#define MW_MEASURE_OOM_H

#include "trace/measurer.h"

/* cgroup is the measurer of that metric, which comes before this one. */
struct mw_measurer *mw_oom_new(const struct mw_measurer *cgroup);

#endif

/* Tells a death by the OOM killer from any other SIGKILL, by the kernel's counters. */
#ifndef MW_MEASURE_OOM_H
#define MW_MEASURE_OOM_H

#include "trace/measurer.h"

struct mw_measurer *mw_oom_new(void);

#endif

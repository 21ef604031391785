/* Observes calls that fail at a limit of one process, and processes that come close to one. */
#ifndef MW_MEASURE_LIMITS_H
#define MW_MEASURE_LIMITS_H

#include "trace/measurer.h"

struct mw_measurer *mw_limits_new(void);

#endif

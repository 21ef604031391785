/* Makes the observations of core/observed/threads.h. */
#ifndef MW_MEASURE_THREADS_H
#define MW_MEASURE_THREADS_H

#include "trace/measurer.h"

struct mw_measurer *mw_threads_new(void);

#endif

/* The metric `touched`: page faults give the stacks, and the page tables give the bytes. */
#ifndef MW_MEASURE_TOUCHED_H
#define MW_MEASURE_TOUCHED_H

#include "trace/observer.h"

/* Where perf is forbidden it sends a warning, and the metric stays absent. */
struct mw_observer *mw_touched_new(const struct mw_feed *feed);

#endif

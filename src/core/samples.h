/* The metrics that are read from the kernel. */
#ifndef MW_CORE_SAMPLES_H
#define MW_CORE_SAMPLES_H

#include "core/state.h"

/* MW_EV_SAMPLE. */
void mw_samples_take(struct mw_core *core, const struct mw_event *event);

#endif

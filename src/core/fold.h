/* Bounds the memory spent on processes and threads that have ended, by adding their sites up. */
#ifndef MW_CORE_FOLD_H
#define MW_CORE_FOLD_H

#include "core/state.h"

#define MW_FOLD_AFTER_ENDED 2048

/* Folds if enough has ended since the last time. Every total, and the split of each peak, stays. */
void mw_fold_if_due(struct mw_core *core);

#endif

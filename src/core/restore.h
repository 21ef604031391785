/* The events of a checkpoint that say more than a source's can. See MW_F_CHECKPOINT. */
#ifndef MW_CORE_RESTORE_H
#define MW_CORE_RESTORE_H

#include "core/state.h"

/* MW_EV_PROCESS. */
void mw_restore_process(struct mw_core *core, const struct mw_event *event);

/* MW_EV_MAP. */
void mw_restore_region(struct mw_core *core, const struct mw_event *event);

#endif

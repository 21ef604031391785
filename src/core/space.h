/* What happens inside one address space: mappings come and go, and pages become resident. */
#ifndef MW_CORE_SPACE_H
#define MW_CORE_SPACE_H

#include "core/state.h"

/* The process that the space is charged to. */
static inline struct mw_core_process *mw_space_owner(const struct mw_space *space)
{
	return space->users.items[0];
}

/* MW_EV_MAP, _UNMAP, _PROTECT, _REMAP or _DISCARD. */
void mw_space_change(struct mw_core *core, struct mw_space *space, const struct mw_event *event);

/* MW_EV_SAMPLE of RSS. */
void mw_space_measure(struct mw_core *core, struct mw_space *space, const struct mw_event *event);

#endif

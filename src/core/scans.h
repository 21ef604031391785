/* What a scan for lost blocks found at each site. */
#ifndef MW_CORE_SCANS_H
#define MW_CORE_SCANS_H

#include "core/state.h"

/* MW_EV_SCANNED. */
void mw_scans_take(struct mw_core *core, const struct mw_event *event);
void mw_scans_forget(struct mw_core_process *process);

void mw_scans_fold(struct mw_site_counters *sum, const struct mw_site_counters *counters);
void mw_scans_describe(const struct mw_site_counters *counters, struct mw_site *site);

#endif

/* Which blocks at the end are the runtime's, and no leak of the program's. */
#ifndef MW_QUERY_LEFTOVERS_H
#define MW_QUERY_LEFTOVERS_H

#include "core/snapshot.h"
#include "query/frames.h"

/* What libc allocated for a thread is one, unless that thread ended and was never joined. */
bool mw_site_is_leftover(struct mw_frames *frames, const struct mw_snapshot *snapshot,
			 const struct mw_site *site);

#endif

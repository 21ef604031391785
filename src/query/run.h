/* What kind of run a snapshot is of. */
#ifndef MW_QUERY_RUN_H
#define MW_QUERY_RUN_H

#include "core/snapshot.h"

/* Whether the figures are a sum over processes, in which shared pages count repeatedly. */
static inline bool mw_is_tree(const struct mw_snapshot *snapshot)
{
	return snapshot->process_count > 1;
}

/* Whether heap and custom at `end` are leaks, rather than what a live process holds. */
static inline bool mw_has_exited(const struct mw_snapshot *snapshot)
{
	return snapshot->ended && snapshot->source != MW_SOURCE_ATTACH &&
	       snapshot->source != MW_SOURCE_MEMDUMP && !snapshot->exit.signal;
}

#endif

/* Makes the few rows of a screen tell as much as they can. */
#ifndef MW_QUERY_CONDENSE_H
#define MW_QUERY_CONDENSE_H

#include "query/rows.h"

/*
 * As mw_rows_new, but rows whose titles read alike in `columns` are merged, so keys may change
 * from one snapshot to the next. Empty rows are dropped, but for processes. If most bytes would be
 * folded away, the view turns coarse.
 */
struct mw_rows *mw_rows_new_condensed(struct mw_frames *frames, const struct mw_snapshot *snapshot,
				      const struct mw_view *view, unsigned columns);

#endif

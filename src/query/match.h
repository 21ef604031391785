/* Pairs the sites of two runs, across rebuilds, moved lines and other load addresses. */
#ifndef MW_QUERY_MATCH_H
#define MW_QUERY_MATCH_H

#include "core/amount.h"
#include "query/rows.h"

enum mw_side {
	MW_OLD,
	MW_NEW,
	MW_SIDE_COUNT
};

struct mw_compared_run {
	const struct mw_snapshot *snapshot;
	struct mw_frames *frames;
};

struct mw_change {
	const struct mw_row *row[MW_SIDE_COUNT]; /* The largest; NULL if the side has none. */
	int64_t bytes[MW_SIDE_COUNT];
	uint64_t count[MW_SIDE_COUNT];
	int64_t growth;
};

struct mw_changes {
	struct mw_rows *rows[MW_SIDE_COUNT];
	struct mw_change *items; /* Those whose bytes differ, falling by growth. */
	size_t count;
};

/* Leaves out what a budget does not count. Both sides must have the figure. */
struct mw_changes *mw_changes_new(const struct mw_compared_run sides[MW_SIDE_COUNT],
				  const struct mw_report_options *options, enum mw_metric metric,
				  enum mw_moment at, enum mw_grouping by);
void mw_changes_free(struct mw_changes *changes);
MW_DEFINE_DROP(mw_changes)

/* The side whose row describes a change: the new one, unless the site is gone. */
static inline enum mw_side mw_change_side(const struct mw_change *change)
{
	return change->row[MW_NEW] ? MW_NEW : MW_OLD;
}

#endif

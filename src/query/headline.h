/* The figure that a view opens with, and the words beside it. Texts are unescaped; free them. */
#ifndef MW_QUERY_HEADLINE_H
#define MW_QUERY_HEADLINE_H

#include "query/view.h"

static inline bool mw_has_footprint(const struct mw_snapshot *snapshot)
{
	return snapshot->totals[MW_FOOTPRINT].has[MW_AT_PEAK];
}

/* The footprint. Old recordings, imports and filters have none: then a tree's PSS, RSS, mapped. */
enum mw_metric mw_headline_metric(const struct mw_snapshot *snapshot);

/* The peak of a command; what is held at the end of an attach, unless nothing is. */
enum mw_moment mw_headline_moment(const struct mw_snapshot *snapshot);

/* The footprint at the view's moment, or its growth if the view ranks by that; else 0. */
int64_t mw_footprint_for(const struct mw_snapshot *snapshot, const struct mw_view *view);

/* Whether the footprint has been well above what it is at the end. */
bool mw_peak_has_passed(const struct mw_snapshot *snapshot);

/* Whether `cgroup` is the charge for the tree and nothing else. */
bool mw_cgroup_is_the_trees(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot);

/* "+480 MiB since the attach (178 MiB to 658 MiB), 16 MiB/s" */
char *mw_growth_text(const struct mw_snapshot *snapshot, enum mw_metric metric);

/* The footprint as a share of its cgroup's limit: "64% of its cgroup's 1.0 GiB"; or NULL. */
char *mw_limit_text(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
		    enum mw_moment at);

/* "700 MiB of file pages that the kernel can drop"; NULL if there are none. */
char *mw_file_cache_text(const struct mw_snapshot *snapshot, enum mw_moment at);

#endif

/* Which processes an attach begins with. Choosing them touches none. */
#ifndef MW_TRACE_SELECTION_H
#define MW_TRACE_SELECTION_H

#include "target/proc.h"
#include "util/error.h"

/* What the user asked for. */
struct mw_selectors {
	mw_pids pids;
	MW_VEC(char *) names;
	bool tree;
	const char *cgroup;
};

struct mw_selection {
	mw_pids given; /* By id. The attach fails if one of these is refused. */
	mw_pids found; /* By name or in the cgroup, oldest first. Some may be refused. */
	bool tree;     /* The given ones bring their descendants, as those found by name do. */
	char *cgroup_folder;
	pid_t first; /* The one that stands for them all; 0 for an empty cgroup. */
};

/* Fails unless each id, one process of each name, and one of the cgroup's, if any, will do. */
struct mw_error *mw_selection_make(const struct mw_selectors *selectors, bool will_seize,
				   struct mw_selection *selection);
void mw_selection_release(struct mw_selection *selection);

/* Puts parents before their children. */
void mw_sort_oldest_first(mw_pids *pids);

#endif

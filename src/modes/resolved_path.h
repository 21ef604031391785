/* Finds where a path leads, once, so that nobody can redirect a later write. */
#ifndef MW_MODES_RESOLVED_PATH_H
#define MW_MODES_RESOLVED_PATH_H

#include "util/error.h"

struct mw_resolved_path {
	int folder;
	char *name; /* In folder; it is no link, unless it is one of /proc's. It need not exist. */
};

/* As root, refuses to follow a link that belongs to another user. Release it also on failure. */
struct mw_error *mw_resolved_path_find(const char *path, struct mw_resolved_path *place);
void mw_resolved_path_release(struct mw_resolved_path *place);

#endif

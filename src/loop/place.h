/* Finds where a path leads, once, so that nobody can redirect a later write. */
#ifndef MW_LOOP_PLACE_H
#define MW_LOOP_PLACE_H

#include "util/error.h"

struct mw_place {
	int folder;
	char *name; /* In folder; it is no link, unless it is one of /proc's. It need not exist. */
};

/* As root, refuses to follow a link that belongs to another user. Release it also on failure. */
struct mw_error *mw_place_find(const char *path, struct mw_place *place);
void mw_place_release(struct mw_place *place);

#endif

/* The paths from owners to blocks as sites of `heap`, so that every view of sites shows them. */
#ifndef MW_INSPECT_PATH_EVENTS_H
#define MW_INSPECT_PATH_EVENTS_H

#include "inspect/contents.h"

/* Labels: `outermost`, and the types on the way to the path, which may be MW_NO_INDEX. */
mw_stack_id mw_path_stack(struct mw_stacks *stacks, const struct mw_contents *contents,
			  const char *outermost, size_t path);

/* The sites add up to what is in use. Small paths are folded. */
void mw_paths_send(const struct mw_feed *feed, pid_t pid, const struct mw_contents *contents);

#endif

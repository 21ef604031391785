/* Gathers the ` > ` lines under a call. A stack that was seen before is not parsed again. */
#ifndef MW_IMPORT_STRACE_FRAMES_H
#define MW_IMPORT_STRACE_FRAMES_H

#include "core/stacks.h"
#include "import/text_file.h"
#include "util/map.h"

/* All zeros is an empty one. */
struct mw_strace_frames {
	struct mw_chars text;
	size_t depth;
	struct mw_map stack_of_text;
};

void mw_strace_frames_clear(struct mw_strace_frames *frames);

/* file stands at the frame's line. */
struct mw_error *mw_strace_frames_add(struct mw_strace_frames *frames, struct mw_slice frame,
				      const struct mw_text_file *file);

/* The stack of the frames since the last call; 0 if there were none. */
mw_stack_id mw_strace_frames_take(struct mw_strace_frames *frames, struct mw_stacks *stacks);

#endif

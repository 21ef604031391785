/* Unwinding a thread of a dump, where every frame counts and no process need be behind it. */
#ifndef MW_UNWIND_WHOLE_H
#define MW_UNWIND_WHOLE_H

#include "target/memory.h"
#include "unwind/walk.h"

/* Replaces the frames. The limit on a stack's depth does not apply. memory.tid is not 0. */
void mw_image_walk_whole(struct mw_image *image, const struct mw_regs *regs,
			 struct mw_memory memory, mw_unwound_frames *frames);

#endif

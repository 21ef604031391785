#include "unwind/whole.h"

#include "unwind/state.h"
#include "util/scoped.h"

#define MAX_FRAMES 65536 /* A damaged stack may lead in a circle. */

void mw_image_walk_whole(struct mw_image *image, const struct mw_regs *regs,
			 struct mw_memory memory, mw_unwound_frames *frames)
{
	struct mw_modules *modules = image->modules;
	const struct mw_image *busiest = modules->busiest;
	const struct mw_memory busiest_memory = modules->busiest_memory;
	const unsigned depth = modules->depth;
	mw_frame_id *usual_room = modules->frames;
	MW_FREED mw_frame_id *room = mw_resize(NULL, MAX_FRAMES, sizeof(*room));
	const struct mw_walk walk = { .regs = regs, .tid = memory.tid, .frames = frames };

	/* A walk reads the busiest image through the memory that is kept open for it. */
	modules->busiest = image;
	modules->busiest_memory = memory;
	modules->depth = MAX_FRAMES;
	modules->frames = room;
	mw_image_walk(image, &walk);
	modules->busiest = busiest;
	modules->busiest_memory = busiest_memory;
	modules->depth = depth;
	modules->frames = usual_room;
}

/* The calls of a script that one frame of the native stack stands for. */
#ifndef MW_RUNTIMES_V8_FRAMES_H
#define MW_RUNTIMES_V8_FRAMES_H

#include "runtimes/runtime.h"
#include "runtimes/v8/lines.h"

struct mw_v8_frames {
	struct mw_runtime_file file;
	struct mw_v8_heap heap;
	struct mw_v8_lines lines;
	struct mw_map known; /* What was found for a function and a place in it. */
};

/* Fills in step->frames for a function's frame, or leaves it empty. */
void mw_v8_frames_name(struct mw_v8_frames *frames, struct mw_script_step *step, uint64_t fp,
		       bool is_builtin);

void mw_v8_frames_release(struct mw_v8_frames *frames);

#endif

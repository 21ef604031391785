/* Puts the calls of a runtime that keeps its frames off the native stack among the native frames.
 */
#ifndef MW_UNWIND_MERGE_H
#define MW_UNWIND_MERGE_H

#include "runtimes/runtime.h"
#include "unwind/image.h"

/* Where a native frame stood. sp may be anything that rises outwards, as long as anchors agree. */
struct mw_frame_place {
	uint64_t pc, sp;
};

/* A thread's calls, or those that the agent has read. */
struct mw_script_calls {
	const struct mw_script_call *items; /* Innermost first. */
	size_t count;
};

/* They last until the next walk. */
struct mw_script_calls mw_merge_read_calls(struct mw_image *image, struct mw_memory memory,
					   uint64_t thread_pointer);

/*
 * The stack of the walk's first native_count frames and the calls. Those whose native frame the
 * walk did not reach come last.
 */
mw_stack_id mw_merge(struct mw_image *image, size_t native_count, struct mw_script_calls calls);

#endif

#include "import/strace_frames.h"

#include "import/limits.h"
#include "import/stack_text.h"

void mw_strace_frames_clear(struct mw_strace_frames *frames)
{
	free(frames->text.text);
	mw_map_clear(&frames->stack_of_text);
	*frames = (struct mw_strace_frames){ 0 };
}

struct mw_error *mw_strace_frames_add(struct mw_strace_frames *frames, struct mw_slice frame,
				      const struct mw_text_file *file)
{
	if (++frames->depth > MW_LIMIT_STACK_FRAMES ||
	    frames->text.len + mw_slice_len(frame) > MW_KIB_BYTES(MW_LIMIT_STACK_KIB))
		return mw_error_new(0, "strace prints no such stack; check that the log is whole",
				    "%s: at line %ju a stack passes %d frames or %d KiB",
				    mw_input_name(file->stream), (uintmax_t)file->number,
				    MW_LIMIT_STACK_FRAMES, MW_LIMIT_STACK_KIB);
	mw_chars_add(&frames->text, frame);
	mw_chars_add(&frames->text, mw_slice_of("\n", 1));
	return NULL;
}

mw_stack_id mw_strace_frames_take(struct mw_strace_frames *frames, struct mw_stacks *stacks)
{
	if (!frames->depth)
		return 0;

	mw_string_id text = mw_stacks_add_string(stacks, frames->text.text);
	struct mw_map_slot *slot = mw_map_put(&frames->stack_of_text, text);

	if (!slot->number)
		slot->number = mw_stack_of_strace(stacks, text);
	frames->text.len = frames->depth = 0;
	return (mw_stack_id)slot->number;
}

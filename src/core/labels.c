#include "core/labels.h"

#include "util/alloc.h"

size_t mw_labels_count(const struct mw_stacks *stacks, mw_stack_id stack)
{
	return stack ? mw_stacks_get(stacks, stack)->depth : 0;
}

mw_stack_id mw_labels_add(struct mw_stacks *stacks, mw_stack_id outer, const char *label)
{
	size_t depth = mw_labels_count(stacks, outer);
	MW_FREED mw_frame_id *frames = mw_alloc(depth + 1, sizeof(*frames));

	frames[0] = mw_stacks_get(stacks, mw_stacks_add_label(stacks, label))->frames[0];
	for (size_t i = 0; i < depth; i++)
		frames[i + 1] = mw_stacks_get(stacks, outer)->frames[i];
	return mw_stacks_add(stacks,
			     &(struct mw_stack){ .frames = frames, .depth = (uint32_t)depth + 1 });
}

const char *mw_labels_get(const struct mw_stacks *stacks, mw_stack_id stack, size_t index)
{
	size_t depth = mw_labels_count(stacks, stack);

	if (index >= depth)
		return NULL;

	const struct mw_frame *frame =
		mw_stacks_frame(stacks, mw_stacks_get(stacks, stack)->frames[depth - 1 - index]);

	return frame->symbol_count && frame->symbols[0].function ? frame->symbols[0].function : "";
}

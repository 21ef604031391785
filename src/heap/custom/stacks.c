/* The agent's stacks start at an allocator's caller. This puts the allocator itself in front. */
#include <string.h>

#include "heap/custom/state.h"

static mw_frame_id entry_frame(struct mw_stacks *stacks, const struct mw_custom_function *function)
{
	const struct mw_symbol symbol = { .function = mw_stacks_string(stacks, function->name) };
	const struct mw_frame frame = {
		.module = mw_stacks_add_string(stacks, mw_module_path(function->module->module)),
		.has_offset = true,
		.is_allocator = true,
		.offset = function->addr,
		.symbols = &symbol,
		.symbol_count = 1,
	};

	return mw_stacks_add_frame(stacks, &frame);
}

void mw_custom_add_stack(struct mw_custom *custom, uint32_t function, mw_stack_id caller)
{
	struct mw_stacks *stacks = custom->feed->stacks;
	const struct mw_stack *outer = mw_stacks_get(stacks, caller);
	MW_FREED mw_frame_id *frames = mw_alloc(outer->depth + 1, sizeof(*frames));
	const struct mw_stack whole = { .frames = frames, .depth = outer->depth + 1 };

	frames[0] = entry_frame(stacks, &custom->functions.items[function]);
	if (outer->depth)
		memcpy(frames + 1, outer->frames, outer->depth * sizeof(*frames));
	while (custom->entries.count <= caller)
		MW_VEC_PUSH(&custom->entries, (struct mw_custom_entry){ .function = UINT32_MAX });
	custom->entries.items[caller] =
		(struct mw_custom_entry){ function, mw_stacks_add(stacks, &whole) };
}

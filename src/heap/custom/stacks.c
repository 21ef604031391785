/* The agent's stacks start at an allocator's caller. This puts the allocator itself in front. */
#include <string.h>

#include "heap/custom/state.h"

static mw_frame_id entry_frame(struct mw_stacks *stacks, const struct mw_named_function *function)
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

void mw_named_enter(struct mw_named *named, uint32_t function, mw_stack_id caller)
{
	struct mw_stacks *stacks = named->feed->stacks;
	const struct mw_stack *outer = mw_stacks_get(stacks, caller);
	MW_FREED mw_frame_id *frames = mw_alloc(outer->depth + 1, sizeof(*frames));
	const struct mw_stack whole = { .frames = frames, .depth = outer->depth + 1 };

	frames[0] = entry_frame(stacks, &named->functions.items[function]);
	if (outer->depth)
		memcpy(frames + 1, outer->frames, outer->depth * sizeof(*frames));
	while (named->entries.count <= caller)
		MW_VEC_PUSH(&named->entries, (struct mw_named_entry){ .function = UINT32_MAX });
	named->entries.items[caller] =
		(struct mw_named_entry){ function, mw_stacks_add(stacks, &whole) };
}

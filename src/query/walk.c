#include "query/walk.h"

#include <inttypes.h>

#include "query/runtime.h"
#include "query/shorten.h"
#include "util/alloc.h"
#include "util/text.h"

struct mw_stack_walk mw_stack_walk_all(struct mw_names *names, mw_stack_id stack)
{
	const struct mw_stack *found = stack ? mw_stacks_get(mw_names_stacks(names), stack) : NULL;

	if (!found)
		return (struct mw_stack_walk){ .names = names };
	return (struct mw_stack_walk){ .names = names,
				       .frames = found->frames,
				       .end = found->depth };
}

bool mw_stack_walk_next(struct mw_stack_walk *walk, struct mw_stack_call *step)
{
	if (walk->at >= walk->end)
		return false;

	const struct mw_stacks *stacks = mw_names_stacks(walk->names);
	const struct mw_frame *frame = mw_stacks_frame(stacks, walk->frames[walk->at]);
	const char *module = mw_stacks_string(stacks, frame->module);

	if (walk->no_runtime_lines && mw_role_of_module(module)) {
		*step = (struct mw_stack_call){ .function = mw_names_quick(
							walk->names, walk->frames[walk->at++]),
						.module = module,
						.frame = frame };
		return true;
	}

	size_t count = 0;
	const struct mw_symbol *symbol =
		mw_names_of(walk->names, walk->frames[walk->at], &count) + walk->symbol++;

	*step = (struct mw_stack_call){ .function = symbol->function,
					.file = symbol->file,
					.module = module,
					.line = symbol->line,
					.inlined = walk->symbol < count,
					.frame = frame };
	if (!step->inlined) {
		walk->at++;
		walk->symbol = 0;
	}
	return true;
}

char *mw_stack_call_name(const struct mw_stack_call *step)
{
	const char *module = step->module ? mw_text_basename(step->module) : NULL;

	if (step->function)
		return mw_strdup(step->function);
	if (!step->frame->has_offset)
		return mw_strdup(module ? module : "??");
	return mw_format("%s%s0x%" PRIx64, module ? module : "", module ? "+" : "",
			 step->frame->offset);
}

char *mw_stack_call_short_name(const struct mw_stack_call *step, bool terse)
{
	return step->function ? mw_shorten_function(step->function, terse)
			      : mw_stack_call_name(step);
}

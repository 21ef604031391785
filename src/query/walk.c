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

struct mw_stack_walk mw_stack_walk_folded(struct mw_names *names, mw_stack_id stack)
{
	struct mw_stack_walk walk = mw_stack_walk_all(names, stack);

	for (uint32_t at = 0; at < walk.end && !walk.interpreter; at++) {
		const struct mw_frame *frame =
			mw_stacks_frame(mw_names_stacks(names), walk.frames[at]);

		if (frame->language)
			walk.interpreter = frame->module;
	}
	return walk;
}

bool mw_stack_walk_skips(const struct mw_stack_walk *walk, uint32_t at)
{
	if (!walk->interpreter && !walk->no_scripts)
		return false;

	const struct mw_frame *frame =
		mw_stacks_frame(mw_names_stacks(walk->names), walk->frames[at]);

	if (frame->language)
		return walk->no_scripts;
	/* Code of no file is the runtime's stubs. */
	return walk->interpreter && (frame->module == walk->interpreter || !frame->module);
}

bool mw_stack_walk_next(struct mw_stack_walk *walk, struct mw_stack_call *step)
{
	while (walk->at < walk->end && mw_stack_walk_skips(walk, walk->at))
		walk->at++;
	if (walk->at >= walk->end)
		return false;

	const struct mw_stacks *stacks = mw_names_stacks(walk->names);
	const struct mw_frame *frame = mw_stacks_frame(stacks, walk->frames[walk->at]);
	const char *module = mw_stacks_string(stacks, frame->module);

	if (!frame->language && ((walk->no_runtime_lines && mw_role_of_module(module)) ||
				 (walk->lineless && frame->module == walk->lineless))) {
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
	if (step->function && step->frame && step->frame->language)
		return terse ? mw_shorten_script_function(step->function, step->frame->language)
			     : mw_strdup(step->function);
	return step->function ? mw_shorten_function(step->function, terse)
			      : mw_stack_call_name(step);
}

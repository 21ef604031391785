/* Which part of a stack is the user's. */
#include "query/frames_state.h"
#include "query/runtime.h"

/* An allocator linked into the program has helpers of any name, at most so deep below malloc. */
#define MALLOC_DEPTH 24

static unsigned roles_at(struct mw_frames *frames, const struct mw_stack_walk *stack, uint32_t at)
{
	return mw_frame_facts_named(frames, stack->frames[at])->roles;
}

static unsigned roles_below(struct mw_frames *frames, const struct mw_stack_walk *stack,
			    uint32_t end)
{
	unsigned roles = 0;

	for (uint32_t at = 0; at < end; at++)
		roles |= roles_at(frames, stack, at);
	return roles;
}

static uint32_t past_malloc(struct mw_frames *frames, const struct mw_stack_walk *stack)
{
	uint32_t after = 0;

	for (uint32_t at = 0; at < MW_MIN(stack->end, MALLOC_DEPTH); at++) {
		unsigned roles = roles_at(frames, stack, at);

		if (roles & MW_ROLE_SCRIPT)
			break;
		if (roles & (MW_ROLE_MALLOC | MW_ROLE_WRAPPER))
			after = at + 1;
	}
	return after;
}

static uint32_t before_startup(struct mw_frames *frames, const struct mw_stack_walk *stack)
{
	uint32_t end = stack->end;

	/* What calls the start-up code is more of it, even if it is nameless or called main. */
	while (end && (roles_at(frames, stack, end - 1) ||
		       (end > 1 && roles_at(frames, stack, end - 2) & MW_ROLE_STARTUP)))
		end--;
	return end;
}

static enum mw_via via_of(unsigned roles)
{
	if (roles & MW_ROLE_MALLOC)
		return MW_VIA_MALLOC;
	if (roles & MW_ROLE_THREAD)
		return MW_VIA_THREAD;
	return roles & MW_ROLE_LOADER ? MW_VIA_LOADER : MW_VIA_NOTHING;
}

static struct mw_user_part find_user_part(struct mw_frames *frames,
					  const struct mw_stack_walk *stack)
{
	uint32_t inner = past_malloc(frames, stack);
	struct mw_user_part part = { .first = inner, .end = before_startup(frames, stack) };

	while (part.first < part.end && roles_at(frames, stack, part.first))
		part.first++;
	part.all_runtime = part.first >= part.end;
	part.via = via_of(roles_below(frames, stack, part.all_runtime ? stack->end : part.first));
	if (part.all_runtime) {
		part.end = stack->end;
		part.first = MW_MIN(inner, part.end - 1);
		while (part.first + 1 < part.end &&
		       roles_at(frames, stack, part.first) & MW_ROLE_LOW_LEVEL)
			part.first++;
	}
	return part;
}

static void find_script_part(struct mw_frames *frames, struct mw_stack_walk stack,
			     struct mw_stack_facts *facts)
{
	const struct mw_script_part *script = &facts->script;

	stack.at = past_malloc(frames, &stack);
	facts->script = mw_script_part_find(&frames->authors, &stack);
	facts->part =
		(struct mw_user_part){ .first = script->first,
				       .end = script->end,
				       .via = via_of(roles_below(frames, &stack, script->first)),
				       .all_runtime = script->author >= MW_AUTHOR_STANDARD_LIBRARY,
				       .is_script = true };
	for (uint32_t at = script->first + 1; script->test != MW_NO_POSITION && at < script->test;
	     at++)
		facts->part.skips_to_test |=
			mw_script_author_at(&frames->authors, &stack, at) == script->author;
}

struct mw_user_part mw_frames_user_part(struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_stack_facts *facts = mw_stack_facts_of(frames, stack);

	if (!facts->parted) {
		struct mw_stack_walk walk = mw_frames_shown_walk(frames, stack);

		if (walk.interpreter)
			find_script_part(frames, walk, facts);
		else if (walk.end)
			facts->part = find_user_part(frames, &walk);
		facts->parted = true;
	}
	return facts->part;
}

const char *mw_frames_quick_caller(struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_user_part part = mw_frames_user_part(frames, stack);

	if (part.first == part.end || part.all_runtime)
		return NULL;
	return mw_names_quick(frames->names,
			      mw_stack_walk_all(frames->names, stack).frames[part.first]);
}

const char *mw_frames_user_file(struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_user_part part = mw_frames_user_part(frames, stack);
	size_t count = 0;

	if (part.first == part.end)
		return NULL;

	mw_frame_id id = mw_stack_walk_all(frames->names, stack).frames[part.first];

	if (mw_stacks_frame(mw_frames_stacks(frames), id)->language)
		return mw_names_of(frames->names, id, &count)->file;
	return mw_frames_module_of(frames, id);
}

const char *mw_frames_caller(struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_user_part part = mw_frames_user_part(frames, stack);

	if (part.first == part.end)
		return MW_LABEL_NO_STACK;

	mw_frame_id id = mw_stack_walk_all(frames->names, stack).frames[part.first];

	if (!mw_frame_facts_of(frames, id)->caller) {
		struct mw_stack_walk walk = mw_stack_walk_user(frames, stack);
		struct mw_stack_call step;

		if (mw_stack_walk_next(&walk, &step))
			mw_frame_facts_of(frames, id)->caller =
				mw_stack_call_short_name(&step, false);
	}
	return mw_frame_facts_of(frames, id)->caller;
}

static unsigned roles_below_user(struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_user_part part = mw_frames_user_part(frames, stack);
	struct mw_stack_walk walk = mw_stack_walk_all(frames->names, stack);

	return roles_below(frames, &walk,
			   part.all_runtime && !part.is_script ? part.end : part.first);
}

bool mw_frames_leftover(struct mw_frames *frames, mw_stack_id stack)
{
	return roles_below_user(frames, stack) & (MW_ROLE_KEEPS | MW_ROLE_LOADER);
}

bool mw_frames_starts_thread(struct mw_frames *frames, mw_stack_id stack)
{
	return roles_below_user(frames, stack) & MW_ROLE_THREAD;
}

bool mw_frames_collected(struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_user_part part = mw_frames_user_part(frames, stack);
	struct mw_stack_walk walk = mw_stack_walk_all(frames->names, stack);

	return roles_below(frames, &walk, MW_MIN(part.first + 1, walk.end)) & MW_ROLE_COLLECTOR;
}

struct mw_stack_walk mw_stack_walk_user(struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_stack_walk walk = mw_frames_shown_walk(frames, stack);
	struct mw_user_part part = mw_frames_user_part(frames, stack);
	size_t count = 0;

	walk.no_runtime_lines = true;
	walk.at = part.first;
	walk.end = part.end;
	if (!walk.frames || walk.at == walk.end)
		return walk;

	mw_string_id module =
		mw_stacks_frame(mw_frames_stacks(frames), walk.frames[walk.at])->module;

	/* An interpreter's own lines help nobody with a script, and take long to read. */
	if (!frames->ignores_scripts && mw_map_find(mw_frames_interpreters(frames), module))
		walk.lineless = module;
	if (part.all_runtime || walk.lineless)
		return walk;

	const struct mw_symbol *symbols = mw_names_of(walk.names, walk.frames[walk.at], &count);

	while (walk.symbol + 1 < count && (mw_file_is_runtime(symbols[walk.symbol].file) ||
					   mw_role_of_function(symbols[walk.symbol].function)))
		walk.symbol++;
	return walk;
}

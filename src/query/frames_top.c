/* The calls that tell most of a stack, and so which stacks are alike. */
#include <string.h>

#include "query/frames_state.h"

/* NULL unless the stack has frames of a script. */
static const struct mw_script_part *script_part(struct mw_frames *frames, mw_stack_id stack)
{
	return mw_frames_user_part(frames, stack).is_script
		       ? &mw_stack_facts_of(frames, stack)->script
		       : NULL;
}

bool mw_frames_under_test(struct mw_frames *frames, mw_stack_id stack)
{
	const struct mw_script_part *script = script_part(frames, stack);

	return script && script->test != MW_NO_POSITION && script->test != script->first;
}

char *mw_frames_library_call(struct mw_frames *frames, mw_stack_id stack)
{
	const struct mw_script_part *script = script_part(frames, stack);

	if (!script || script->library_call == MW_NO_POSITION)
		return NULL;
	return mw_script_library_call_name(
		frames->names,
		mw_stack_walk_all(frames->names, stack).frames[script->library_call]);
}

/* Whether a caller of the user's first frame is worth naming beside it. */
static bool is_top_caller(struct mw_frames *frames, const struct mw_stack_walk *walk,
			  const struct mw_script_part *script, uint32_t at)
{
	if (mw_stack_walk_skips(walk, at))
		return false;
	if (script && script->test != MW_NO_POSITION)
		return at == script->test;
	return !script || mw_script_author_at(&frames->authors, walk, at) == script->author;
}

size_t mw_frames_top_calls(struct mw_frames *frames, mw_stack_id stack, uint32_t *positions,
			   size_t most)
{
	struct mw_user_part part = mw_frames_user_part(frames, stack);
	const struct mw_script_part *script = script_part(frames, stack);
	struct mw_stack_walk walk = mw_frames_shown_walk(frames, stack);
	uint64_t last = 0;
	size_t count = 0;

	for (uint32_t at = part.first; at < part.end && count < most; at++) {
		if (at != part.first && !is_top_caller(frames, &walk, script, at))
			continue;

		uint64_t name = mw_frame_facts_named(frames, walk.frames[at])->name_hash;

		if (at == part.first || (name && name != last)) {
			positions[count++] = at;
			last = name;
		}
	}
	if (count == 1 && !last)
		for (uint32_t at = part.first + 1; at < part.end && count < most; at++)
			if (is_top_caller(frames, &walk, script, at))
				positions[count++] = at;
	return count;
}

uint64_t mw_frames_likeness(struct mw_frames *frames, mw_stack_id stack)
{
	uint64_t likeness = mw_stack_facts_of(frames, stack)->likeness;

	if (likeness)
		return likeness;

	uint32_t positions[MW_ALIKE_CALLS];
	size_t count = mw_frames_top_calls(frames, stack, positions, MW_ALIKE_CALLS);
	struct mw_stack_walk walk = mw_stack_walk_all(frames->names, stack);

	const struct mw_user_part part = mw_frames_user_part(frames, stack);
	MW_FREED char *library_call = mw_frames_library_call(frames, stack);

	/* Whether a script's memory came through malloc is the interpreter's business. */
	likeness = mw_hash(part.is_script && part.via == MW_VIA_MALLOC ? 1 : part.via + 1);
	if (library_call)
		likeness += mw_hash_bytes(library_call, strlen(library_call));
	for (size_t i = 0; i < count; i++) {
		mw_frame_id id = walk.frames[positions[i]];
		uint64_t name = mw_frame_facts_named(frames, id)->name_hash;

		likeness = mw_hash(likeness + (i && name ? name : id));
	}
	return mw_stack_facts_of(frames, stack)->likeness = likeness;
}

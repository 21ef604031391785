#include "query/frames_state.h"

#include <string.h>

#include "query/runtime.h"

struct mw_frames *mw_frames_new(struct mw_names *names)
{
	struct mw_frames *frames = mw_alloc(1, sizeof(*frames));

	frames->names = names;
	return frames;
}

void mw_frames_free(struct mw_frames *frames)
{
	if (!frames)
		return;
	for (size_t i = 0; i < frames->of_frame.count; i++) {
		free(frames->of_frame.items[i].match);
		free(frames->of_frame.items[i].caller);
	}
	MW_VEC_FREE(&frames->of_frame);
	MW_VEC_FREE(&frames->of_stack);
	MW_VEC_FREE(&frames->authors);
	mw_map_clear(&frames->interpreters);
	free(frames->pattern);
	free(frames);
}

const struct mw_map *mw_frames_interpreters(struct mw_frames *frames)
{
	const struct mw_stacks *stacks = mw_frames_stacks(frames);

	for (mw_frame_id last = mw_stacks_count(stacks).frames; frames->frames_seen < last;) {
		const struct mw_frame *frame = mw_stacks_frame(stacks, ++frames->frames_seen);

		if (frame->language)
			mw_map_put(&frames->interpreters, frame->module);
	}
	return &frames->interpreters;
}

bool mw_frames_have_scripts(struct mw_frames *frames)
{
	return mw_frames_interpreters(frames)->count;
}

void mw_frames_ignore_scripts(struct mw_frames *frames)
{
	frames->ignores_scripts = true;
	frames->of_stack.count = 0;
}

struct mw_names *mw_frames_names(const struct mw_frames *frames)
{
	return frames->names;
}

const struct mw_stacks *mw_frames_stacks(const struct mw_frames *frames)
{
	return mw_names_stacks(frames->names);
}

struct mw_frame_facts *mw_frame_facts_of(struct mw_frames *frames, mw_frame_id id)
{
	while (frames->of_frame.count <= id)
		MW_VEC_PUSH(&frames->of_frame, (struct mw_frame_facts){ 0 });
	return &frames->of_frame.items[id];
}

struct mw_stack_facts *mw_stack_facts_of(struct mw_frames *frames, mw_stack_id id)
{
	while (frames->of_stack.count <= id)
		MW_VEC_PUSH(&frames->of_stack, (struct mw_stack_facts){ 0 });
	return &frames->of_stack.items[id];
}

const char *mw_frames_module_of(const struct mw_frames *frames, mw_frame_id id)
{
	const struct mw_stacks *stacks = mw_frames_stacks(frames);

	return mw_stacks_string(stacks, mw_stacks_frame(stacks, id)->module);
}

const struct mw_frame_facts *mw_frame_facts_named(struct mw_frames *frames, mw_frame_id id)
{
	struct mw_frame_facts *facts = mw_frame_facts_of(frames, id);

	if (facts->named)
		return facts;

	const struct mw_frame *frame = mw_stacks_frame(mw_frames_stacks(frames), id);

	facts->named = true;
	facts->roles = frame->language ? MW_ROLE_RUNTIME | MW_ROLE_SCRIPT
				       : mw_role_of_module(mw_frames_module_of(frames, id));
	if (frame->is_allocator)
		facts->roles |= MW_ROLE_RUNTIME | MW_ROLE_WRAPPER | MW_ROLE_LOW_LEVEL;
	if (facts->roles & MW_ROLE_LOADER)
		return facts;

	const char *function = mw_names_quick(frames->names, id);

	if (!frame->language)
		facts->roles |= mw_role_of_function(function);
	facts->name_hash = function ? mw_hash_bytes(function, strlen(function)) | 1 : 0;
	return facts;
}

struct mw_stack_walk mw_frames_shown_walk(const struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_stack_walk walk = frames->ignores_scripts
					    ? mw_stack_walk_all(frames->names, stack)
					    : mw_stack_walk_folded(frames->names, stack);

	walk.no_scripts = frames->ignores_scripts;
	return walk;
}

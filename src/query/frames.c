#include "query/frames.h"

#include <string.h>

#include "query/runtime.h"
#include "query/script_part.h"
#include "query/shorten.h"
#include "query/suppress.h"
#include "util/map.h"
#include "util/pattern.h"
#include "util/vec.h"

/* An allocator linked into the program has helpers of any name, at most so deep below malloc. */
#define MALLOC_DEPTH 24

struct frame_facts {
	bool named, matched, judged; /* Which of the following are filled in. */
	bool suppressed;
	unsigned roles;
	uint64_t name_hash; /* 0 if it has no name. */
	char *match, *caller;
};

struct stack_facts {
	bool parted;
	struct mw_user_part part;
	struct mw_script_part script; /* If part.is_script. */
	uint64_t likeness;            /* 0 until asked for. */
};

/* Ids are dense, so they index the facts. */
struct mw_frames {
	struct mw_names *names;
	MW_VEC(struct frame_facts) of_frame;
	MW_VEC(struct stack_facts) of_stack;
	mw_frame_authors authors;
	struct mw_map interpreters; /* The modules of the scripts' frames up to frames_seen. */
	mw_frame_id frames_seen;
	bool ignores_scripts;
	char *pattern;                              /* That `match` is for. */
	const struct mw_suppressions *suppressions; /* That `suppressed` is for. */
};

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

static const struct mw_map *interpreters_of(struct mw_frames *frames)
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
	return interpreters_of(frames)->count;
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

/* Valid until the next call. */
static struct frame_facts *frame_facts(struct mw_frames *frames, mw_frame_id id)
{
	while (frames->of_frame.count <= id)
		MW_VEC_PUSH(&frames->of_frame, (struct frame_facts){ 0 });
	return &frames->of_frame.items[id];
}

static struct stack_facts *stack_facts(struct mw_frames *frames, mw_stack_id id)
{
	while (frames->of_stack.count <= id)
		MW_VEC_PUSH(&frames->of_stack, (struct stack_facts){ 0 });
	return &frames->of_stack.items[id];
}

static const char *module_of(const struct mw_frames *frames, mw_frame_id id)
{
	const struct mw_stacks *stacks = mw_frames_stacks(frames);

	return mw_stacks_string(stacks, mw_stacks_frame(stacks, id)->module);
}

static const struct frame_facts *named_facts(struct mw_frames *frames, mw_frame_id id)
{
	struct frame_facts *facts = frame_facts(frames, id);

	if (facts->named)
		return facts;

	const struct mw_frame *frame = mw_stacks_frame(mw_frames_stacks(frames), id);

	facts->named = true;
	facts->roles = frame->language ? MW_ROLE_RUNTIME | MW_ROLE_SCRIPT
				       : mw_role_of_module(module_of(frames, id));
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

static unsigned roles_at(struct mw_frames *frames, const struct mw_stack_walk *stack, uint32_t at)
{
	return named_facts(frames, stack->frames[at])->roles;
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

/* The whole stack as people are to see it. */
static struct mw_stack_walk shown_walk(const struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_stack_walk walk = frames->ignores_scripts
					    ? mw_stack_walk_all(frames->names, stack)
					    : mw_stack_walk_folded(frames->names, stack);

	walk.no_scripts = frames->ignores_scripts;
	return walk;
}

static void find_script_part(struct mw_frames *frames, struct mw_stack_walk stack,
			     struct stack_facts *facts)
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
	struct stack_facts *facts = stack_facts(frames, stack);

	if (!facts->parted) {
		struct mw_stack_walk walk = shown_walk(frames, stack);

		if (walk.interpreter)
			find_script_part(frames, walk, facts);
		else if (walk.end)
			facts->part = find_user_part(frames, &walk);
		facts->parted = true;
	}
	return facts->part;
}

/* NULL unless the stack has frames of a script. */
static const struct mw_script_part *script_part(struct mw_frames *frames, mw_stack_id stack)
{
	return mw_frames_user_part(frames, stack).is_script ? &stack_facts(frames, stack)->script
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
	struct mw_stack_walk walk = shown_walk(frames, stack);
	uint64_t last = 0;
	size_t count = 0;

	for (uint32_t at = part.first; at < part.end && count < most; at++) {
		if (at != part.first && !is_top_caller(frames, &walk, script, at))
			continue;

		uint64_t name = named_facts(frames, walk.frames[at])->name_hash;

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
	uint64_t likeness = stack_facts(frames, stack)->likeness;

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
		uint64_t name = named_facts(frames, id)->name_hash;

		likeness = mw_hash(likeness + (i && name ? name : id));
	}
	return stack_facts(frames, stack)->likeness = likeness;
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
	return module_of(frames, id);
}

const char *mw_frames_caller(struct mw_frames *frames, mw_stack_id stack)
{
	struct mw_user_part part = mw_frames_user_part(frames, stack);

	if (part.first == part.end)
		return MW_LABEL_NO_STACK;

	mw_frame_id id = mw_stack_walk_all(frames->names, stack).frames[part.first];

	if (!frame_facts(frames, id)->caller) {
		struct mw_stack_walk walk = mw_stack_walk_user(frames, stack);
		struct mw_stack_call step;

		if (mw_stack_walk_next(&walk, &step))
			frame_facts(frames, id)->caller = mw_stack_call_short_name(&step, false);
	}
	return frame_facts(frames, id)->caller;
}

static const char *match_frame(struct mw_frames *frames, mw_frame_id id)
{
	struct frame_facts *facts = frame_facts(frames, id);

	if (!facts->matched) {
		size_t count = 0;
		const struct mw_symbol *symbols = mw_names_of(frames->names, id, &count);

		facts->matched = true;
		free(facts->match);
		facts->match = NULL;
		for (size_t i = 0; i < count && !facts->match; i++)
			if (symbols[i].function &&
			    mw_pattern_match(frames->pattern, symbols[i].function))
				facts->match = mw_shorten_function(symbols[i].function, false);
	}
	return facts->match;
}

const char *mw_frames_match(struct mw_frames *frames, mw_stack_id stack, const char *pattern)
{
	struct mw_stack_walk walk = mw_stack_walk_all(frames->names, stack);
	const char *match = NULL;

	if (!frames->pattern || strcmp(frames->pattern, pattern) != 0) {
		free(frames->pattern);
		frames->pattern = mw_strdup(pattern);
		for (size_t i = 0; i < frames->of_frame.count; i++)
			frames->of_frame.items[i].matched = false;
	}
	for (uint32_t at = 0; at < walk.end && !match; at++)
		match = match_frame(frames, walk.frames[at]);
	return match;
}

static bool frame_suppressed(struct mw_frames *frames, mw_frame_id id)
{
	const struct mw_suppressions *rules = frames->suppressions;
	struct frame_facts *facts = frame_facts(frames, id);

	if (!facts->judged) {
		size_t count = 0;
		const struct mw_symbol *symbols = mw_names_of(frames->names, id, &count);

		facts->judged = true;
		facts->suppressed = mw_suppressions_match(rules, module_of(frames, id));
		for (size_t i = 0; i < count; i++)
			facts->suppressed |= mw_suppressions_match(rules, symbols[i].function) ||
					     mw_suppressions_match(rules, symbols[i].file);
	}
	return facts->suppressed;
}

bool mw_frames_suppressed(struct mw_frames *frames, mw_stack_id stack,
			  const struct mw_suppressions *suppressions)
{
	struct mw_stack_walk walk = mw_stack_walk_all(frames->names, stack);

	if (frames->suppressions != suppressions) {
		frames->suppressions = suppressions;
		for (size_t i = 0; i < frames->of_frame.count; i++)
			frames->of_frame.items[i].judged = false;
	}
	for (uint32_t at = 0; at < walk.end; at++)
		if (frame_suppressed(frames, walk.frames[at]))
			return true;
	return false;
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
	struct mw_stack_walk walk = shown_walk(frames, stack);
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
	if (!frames->ignores_scripts && mw_map_find(interpreters_of(frames), module))
		walk.lineless = module;
	if (part.all_runtime || walk.lineless)
		return walk;

	const struct mw_symbol *symbols = mw_names_of(walk.names, walk.frames[walk.at], &count);

	while (walk.symbol + 1 < count && (mw_file_is_runtime(symbols[walk.symbol].file) ||
					   mw_role_of_function(symbols[walk.symbol].function)))
		walk.symbol++;
	return walk;
}

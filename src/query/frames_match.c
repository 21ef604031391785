/* Which stacks a pattern or a suppression matches. */
#include <string.h>

#include "query/frames_state.h"
#include "query/shorten.h"
#include "query/suppress.h"
#include "util/pattern.h"

static const char *match_frame(struct mw_frames *frames, mw_frame_id id)
{
	struct mw_frame_facts *facts = mw_frame_facts_of(frames, id);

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
	struct mw_frame_facts *facts = mw_frame_facts_of(frames, id);

	if (!facts->judged) {
		size_t count = 0;
		const struct mw_symbol *symbols = mw_names_of(frames->names, id, &count);

		facts->judged = true;
		facts->suppressed = mw_suppressions_match(rules, mw_frames_module_of(frames, id));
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

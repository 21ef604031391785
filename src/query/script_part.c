#include "query/script_part.h"

#include <string.h>

#include "query/runtime.h"
#include "query/shorten.h"

static const struct mw_frame *frame_at(const struct mw_stack_walk *stack, uint32_t at)
{
	return mw_stacks_frame(mw_names_stacks(stack->names), stack->frames[at]);
}

/* NULL for a native frame. */
static const struct mw_symbol *script_call_at(const struct mw_stack_walk *stack, uint32_t at)
{
	size_t count = 0;

	return frame_at(stack, at)->language ? mw_names_of(stack->names, stack->frames[at], &count)
					     : NULL;
}

static enum mw_author find_author(const struct mw_stack_walk *stack, uint32_t at)
{
	const struct mw_stacks *stacks = mw_names_stacks(stack->names);
	const struct mw_frame *frame = frame_at(stack, at);
	const char *module = mw_stacks_string(stacks, frame->module);

	if (frame->language)
		return mw_author_of_script(frame->language, script_call_at(stack, at));

	enum mw_author author =
		mw_author_of_module(module, mw_stacks_string(stacks, stack->interpreter));

	if (author == MW_AUTHOR_RUNTIME || frame->is_allocator || mw_role_of_module(module))
		return MW_AUTHOR_RUNTIME;
	if (author != MW_AUTHOR_USER)
		return author;

	/* An address in the user's own extension says less than the line that called it. */
	const char *function = mw_names_quick(stack->names, stack->frames[at]);

	return function && !mw_role_of_function(function) ? author : MW_AUTHOR_NATIVE_LIBRARY;
}

static struct mw_frame_author learn_frame(mw_frame_authors *authors,
					  const struct mw_stack_walk *stack, uint32_t at)
{
	const struct mw_symbol *call = script_call_at(stack, at);
	mw_frame_id id = stack->frames[at];

	while (authors->count <= id)
		MW_VEC_PUSH(authors, (struct mw_frame_author){ 0 });
	return authors->items[id] =
		       (struct mw_frame_author){ find_author(stack, at), call,
						 call && mw_script_is_test(call),
						 call && mw_script_is_from_string(call->file) };
}

/* An import has hundreds of thousands of stacks, each of hundreds of frames. */
static inline struct mw_frame_author known_at(mw_frame_authors *authors,
					      const struct mw_stack_walk *stack, uint32_t at)
{
	mw_frame_id id = stack->frames[at];

	return id < authors->count && authors->items[id].author ? authors->items[id]
								: learn_frame(authors, stack, at);
}

static bool was_started_from_string(mw_frame_authors *authors, const struct mw_stack_walk *stack)
{
	for (uint32_t at = stack->end; at--;)
		if (known_at(authors, stack, at).is_script)
			return known_at(authors, stack, at).is_from_string;
	return false;
}

enum mw_author mw_script_author_at(mw_frame_authors *authors, const struct mw_stack_walk *stack,
				   uint32_t at)
{
	struct mw_frame_author known = known_at(authors, stack, at);

	return known.is_from_string && !was_started_from_string(authors, stack) ? MW_AUTHOR_RUNTIME
										: known.author;
}

/* A decorator's wrapper, a lambda or reflection stands before the function that was meant. */
static bool only_passes_on(const struct mw_stack_walk *stack, uint32_t at)
{
	const struct mw_symbol *call = script_call_at(stack, at);

	return call &&
	       (!call->function || strstr(call->function, "<locals>") ||
		!strcmp(call->function, "<lambda>") || !strcmp(call->function, "<anonymous>"));
}

static uint32_t find_library_call(mw_frame_authors *authors, const struct mw_stack_walk *stack,
				  uint32_t first)
{
	for (uint32_t at = first; at-- > stack->at;)
		if (mw_script_author_at(authors, stack, at) != MW_AUTHOR_RUNTIME &&
		    !only_passes_on(stack, at))
			return at;
	return MW_NO_POSITION;
}

struct mw_script_part mw_script_part_find(mw_frame_authors *authors,
					  const struct mw_stack_walk *stack)
{
	struct mw_script_part part = { .author = MW_AUTHOR_RUNTIME + 1, .test = MW_NO_POSITION };

	for (uint32_t at = stack->at; at < stack->end; at++) {
		const struct mw_frame_author known = known_at(authors, stack, at);

		if (!known.is_script && known.author != MW_AUTHOR_USER)
			continue;

		enum mw_author author = mw_script_author_at(authors, stack, at);

		if (author < part.author) {
			part.author = author;
			part.first = at;
		}
		if (author == part.author)
			part.end = at + 1;
		if (author == part.author && known.is_test)
			part.test = at;
	}
	if (part.test < part.first)
		part.test = MW_NO_POSITION;
	part.library_call = find_library_call(authors, stack, part.first);
	return part;
}

char *mw_script_library_call_name(struct mw_names *names, mw_frame_id frame)
{
	const struct mw_stacks *stacks = mw_names_stacks(names);
	const struct mw_frame *found = mw_stacks_frame(stacks, frame);
	const char *function = mw_names_quick(names, frame);
	size_t count = 0;

	if (!found->language)
		return mw_package_of(mw_stacks_string(stacks, found->module));

	const char *file = mw_names_of(names, frame, &count)->file;

	if (!file || strchr(function, '.'))
		return mw_shorten_script_function(function, found->language);

	MW_FREED char *package = mw_package_of(file);

	return strcmp(function, "<module>") ? mw_format("%s.%s", package, function)
					    : mw_format("import %s", package);
}

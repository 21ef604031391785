#include "import/stack_text.h"

#include "import/limits.h"
#include "import/text_file.h"
#include "util/vec.h"

/* Parts that are unknown are empty. */
struct frame_text {
	struct mw_slice module, function, file;
	uint64_t line, offset;
	bool has_offset;
};

/* Takes the lines of one frame; false if they were none. */
typedef bool frame_parser(struct mw_slice *text, struct frame_text *frame);

static char *known(struct mw_slice name)
{
	return name.at == name.end || mw_slice_is(name, "??") ? NULL : mw_slice_copy(name);
}

static mw_frame_id add_frame(struct mw_stacks *stacks, const struct frame_text *text)
{
	MW_FREED char *module = known(text->module);
	MW_FREED char *function = known(text->function);
	MW_FREED char *file = known(text->file);
	struct mw_symbol symbol = { function, file, text->line > UINT32_MAX ? 0 : text->line };
	struct mw_frame frame = { .module = mw_stacks_add_string(stacks, module),
				  .has_offset = text->has_offset,
				  .offset = text->offset,
				  .symbols = &symbol,
				  .symbol_count = 1 };

	return mw_stacks_add_frame(stacks, &frame);
}

static mw_stack_id add_stack(struct mw_stacks *stacks, mw_string_id id, frame_parser *parse)
{
	const char *string = mw_stacks_string(stacks, id);
	struct mw_slice text = mw_slice_of(string, strlen(string));
	MW_VEC(mw_frame_id) frames = { 0 };

	while (text.at < text.end && frames.count < MW_LIMIT_STACK_FRAMES) {
		struct frame_text frame = { 0 };

		if (parse(&text, &frame))
			MW_VEC_PUSH(&frames, add_frame(stacks, &frame));
	}

	struct mw_stack stack = { frames.items, (uint32_t)frames.count, id };
	mw_stack_id added = frames.count ? mw_stacks_add(stacks, &stack)
					 : mw_stacks_add_label(stacks, MW_LABEL_NO_STACK);

	MW_VEC_FREE(&frames);
	return added;
}

/* Without a trailing `+0x1f`. */
static struct mw_slice without_distance(struct mw_slice symbol)
{
	struct mw_slice distance = { mw_slice_find_last(symbol, '+'), symbol.end };
	const char *plus = distance.at;
	uint64_t bytes = 0;

	if (plus && mw_slice_take(&distance, "+0x") &&
	    mw_slice_take_digits(&distance, 16, &bytes) && distance.at == distance.end)
		symbol.end = plus;
	return symbol;
}

static void parse_place(struct mw_slice place, struct frame_text *frame)
{
	const char *colon = mw_slice_find_last(place, ':');

	frame->file = (struct mw_slice){ place.at, colon ? colon : place.end };
	if (colon)
		mw_slice_take_decimal(&(struct mw_slice){ colon + 1, place.end }, &frame->line);
}

/* The parenthesis that the last one closes; a path and a C++ name may both hold others. */
static const char *opening_of(struct mw_slice text)
{
	size_t depth = 0;

	for (const char *at = text.end; at > text.at;) {
		at--;
		depth += *at == ')';
		if (*at == '(' && --depth == 0)
			return at;
	}
	return mw_slice_find_char(text, '(');
}

static bool parse_strace_frame(struct mw_slice *text, struct frame_text *frame)
{
	struct mw_slice line = { 0 };

	mw_slice_take_line(text, &line);

	/* The unwinder's complaints stand in the place of frames, and have no parentheses. */
	const char *closing = mw_slice_find(line, ") [0x");
	struct mw_slice rest = line;

	if (!closing)
		return false;

	const char *opening = opening_of((struct mw_slice){ line.at, closing + 1 });

	mw_slice_take_through(&rest, ") [0x");
	if (!opening || !mw_slice_take_digits(&rest, 16, &frame->offset) ||
	    !mw_slice_take(&rest, "]"))
		return false;
	frame->has_offset = true;
	frame->module = (struct mw_slice){ line.at, opening };
	frame->function = without_distance((struct mw_slice){ opening + 1, closing });

	const char *version = mw_slice_find_char(frame->function, '@');

	if (version)
		frame->function.end = version;
	if (mw_slice_take_blanks(&rest))
		parse_place(rest, frame);
	return true;
}

mw_stack_id mw_stack_of_strace(struct mw_stacks *stacks, mw_string_id text)
{
	return add_stack(stacks, text, parse_strace_frame);
}

static bool parse_memdump_frame(struct mw_slice *text, struct frame_text *frame)
{
	struct mw_slice line = { 0 };
	struct mw_slice place = { 0 };

	mw_slice_take_line(text, &line);
	if (mw_slice_starts(line, "#") && mw_slice_take_through(&line, ": 0x"))
		frame->has_offset = mw_slice_take_digits(&line, 16, &frame->offset);
	mw_slice_take_blanks(&line);
	if (!mw_slice_is(line, "??:??"))
		frame->function = without_distance(line);

	struct mw_slice rest = *text;

	if (mw_slice_take_line(&rest, &place) && mw_slice_take_blanks(&place) &&
	    mw_slice_take(&place, "at ")) {
		parse_place(place, frame);
		*text = rest;
	}
	return true;
}

mw_stack_id mw_stack_of_memdump(struct mw_stacks *stacks, mw_string_id text)
{
	return add_stack(stacks, text, parse_memdump_frame);
}

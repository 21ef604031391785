#include "import/json_values.h"

#include <math.h>
#include <string.h>

#include "core/names.h"
#include "util/clock.h"
#include "util/vec.h"

#define LONGEST_SECONDS 4e9

void mw_json_complain(struct mw_json_reader *reader, const char *key, const char *problem)
{
	if (reader->error)
		return;

	MW_FREED char *place = reader->list
				       ? mw_format("%s[%zu].%s", reader->list, reader->index, key)
				       : mw_strdup(key);

	reader->error = mw_error_new(0, MW_JSON_REMEDY, "%s is no report of memwatch's: %s %s",
				     mw_input_name(reader->stream), place, problem);
}

json_t *mw_json_get(struct mw_json_reader *reader, const json_t *object, const char *key,
		    json_type type)
{
	json_t *value = json_object_get(object, key);

	if (!value || json_is_null(value))
		return NULL;
	if (json_typeof(value) == type)
		return value;
	mw_json_complain(reader, key, "has the wrong type");
	return NULL;
}

/* Tools that rewrite JSON may turn 4096 into 4096.0. */
int64_t mw_json_get_integer(struct mw_json_reader *reader, const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	double number = json_number_value(value);

	if (fabs(number) >= (double)MW_JSON_LARGEST_FIGURE) {
		mw_json_complain(reader, key, "is out of range");
		return 0;
	}
	if (json_is_real(value) && number == floor(number))
		return (int64_t)number;
	return json_integer_value(mw_json_get(reader, object, key, JSON_INTEGER));
}

const char *mw_json_get_text(struct mw_json_reader *reader, const json_t *object, const char *key)
{
	return json_string_value(mw_json_get(reader, object, key, JSON_STRING));
}

mw_string_id mw_json_get_string(struct mw_json_reader *reader, const json_t *object,
				const char *key)
{
	return mw_stacks_add_string(reader->stacks, mw_json_get_text(reader, object, key));
}

uint64_t mw_json_get_time_ns(const json_t *object, const char *key)
{
	double seconds = json_number_value(json_object_get(object, key));

	return seconds > 0 && seconds < LONGEST_SECONDS
		       ? (uint64_t)llround(seconds * (double)MW_SECOND)
		       : 0;
}

static bool is_bracketed(const char *name)
{
	return name && name[0] == '[' && name[strlen(name) - 1] == ']';
}

/* One that a later release has added reads as native. */
static enum mw_language language_named(const char *name)
{
	for (enum mw_language language = MW_PYTHON; name && language < MW_LANGUAGE_COUNT;
	     language++)
		if (strcmp(name, mw_language_names[language]) == 0)
			return language;
	return MW_NATIVE;
}

/* Reads the frame at *at with the calls inlined in it, which come first. */
static mw_frame_id read_frame(struct mw_json_reader *reader, const json_t *entries, size_t *at)
{
	MW_VEC(struct mw_symbol) symbols = { 0 };
	const json_t *entry = NULL;

	do {
		entry = json_array_get(entries, (*at)++);
		if (!json_is_object(entry))
			mw_json_complain(reader, "stack", "holds something that is no frame");
		MW_VEC_PUSH(
			&symbols,
			(struct mw_symbol){ mw_json_get_text(reader, entry, "function"),
					    mw_json_get_text(reader, entry, "file"),
					    (uint32_t)(mw_json_get_integer(reader, entry, "line") &
						       UINT32_MAX) });
	} while (json_is_true(json_object_get(entry, "inlined")) &&
		 *at < json_array_size(entries) && symbols.count < MW_MAX_INLINED);

	const json_t *offset = json_object_get(entry, "offset");
	struct mw_frame frame = {
		.module = mw_json_get_string(reader, entry, "module"),
		.has_offset = json_is_number(offset),
		.is_allocator = json_is_true(json_object_get(entry, "allocator")),
		.language = language_named(mw_json_get_text(reader, entry, "language")),
		.offset = (uint64_t)(json_is_integer(offset)
					     ? json_integer_value(offset)
					     : mw_json_get_integer(reader, entry, "offset")),
		.symbols = symbols.items,
		.symbol_count = (uint32_t)symbols.count
	};
	mw_frame_id id = mw_stacks_add_frame(reader->stacks, &frame);

	MW_VEC_FREE(&symbols);
	return id;
}

mw_stack_id mw_json_get_stack(struct mw_json_reader *reader, const json_t *object)
{
	const json_t *entries = mw_json_get(reader, object, "stack", JSON_ARRAY);
	const json_t *first = json_array_get(entries, 0);
	size_t count = json_array_size(entries);
	const char *name = mw_json_get_text(reader, first, "function");

	if (count == 1 && is_bracketed(name) && !mw_json_get_text(reader, first, "module"))
		return mw_stacks_add_label(reader->stacks, name);

	MW_FREED mw_frame_id *frames = mw_alloc(count, sizeof(*frames));
	struct mw_stack stack = { .frames = frames,
				  .text = mw_json_get_string(reader, object, "text") };

	for (size_t at = 0; at < count;)
		frames[stack.depth++] = read_frame(reader, entries, &at);
	return count ? mw_stacks_add(reader->stacks, &stack) : 0;
}

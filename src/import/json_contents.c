#include "import/json_contents.h"

#include <string.h>

#include "core/labels.h"
#include "core/observed/contents.h"
#include "core/owner_kinds.h"
#include "util/alloc.h"

#define LONGEST_PATH 64

typedef void item_reader(struct mw_json_reader *reader, const json_t *object,
			 struct mw_observation *observation);

static mw_stack_id label_of(struct mw_json_reader *reader, const json_t *object, const char *key)
{
	const char *text = mw_json_get_text(reader, object, key);

	return text ? mw_stacks_add_label(reader->stacks, text) : 0;
}

static void read_figures(struct mw_json_reader *reader, const json_t *object,
			 struct mw_observation *heap)
{
	heap->pid = mw_json_get_small(reader, object, "pid");
	for (size_t i = 0; i < MW_CONTENTS_SUM_COUNT; i++)
		heap->values[i] = mw_json_get_integer(reader, object, mw_contents_value_names[i]);
}

static void read_heap(struct mw_json_reader *reader, const json_t *object,
		      struct mw_observation *heap)
{
	const char *method = mw_json_get_text(reader, object, "method");

	read_figures(reader, object, heap);
	heap->detail = mw_json_get_string(reader, object, "allocator");
	heap->stack = label_of(reader, object, "doubt");
	heap->values[MW_CONTENTS_INTERVAL_NS] =
		(int64_t)mw_json_get_time_ns(object, "growth_seconds");
	heap->values[MW_CONTENTS_PAUSE_NS] = (int64_t)mw_json_get_time_ns(object, "pause_seconds");
	for (int i = 0; method && i < MW_READ_METHOD_COUNT; i++)
		if (!strcmp(method, mw_contents_method_names[i]))
			heap->values[MW_CONTENTS_METHOD] = i;
	if (mw_json_has(object, "in_use"))
		heap->values[MW_CONTENTS_EXTENT] =
			mw_json_says(object, "partial") ? MW_PARTLY_WALKED : MW_WALKED;
}

static void read_arena(struct mw_json_reader *reader, const json_t *object,
		       struct mw_observation *arena)
{
	MW_FREED char *number = mw_format("%d", mw_json_get_small(reader, object, "arena"));

	read_figures(reader, object, arena);
	arena->detail = mw_stacks_add_string(reader->stacks, number);
}

static void read_type(struct mw_json_reader *reader, const json_t *object,
		      struct mw_observation *row)
{
	row->detail = mw_json_get_string(reader, object, "name");
	row->stack = label_of(reader, object, "sample");
	for (size_t i = 0; i < MW_HELD_SUM_COUNT; i++)
		row->values[i] = mw_json_get_integer(reader, object, mw_held_value_names[i]);
	row->values[MW_HELD_PID] = mw_json_get_small(reader, object, "pid");
	if (!row->detail)
		mw_json_complain(reader, "name", "is missing");
}

static void read_owner(struct mw_json_reader *reader, const json_t *object,
		       struct mw_observation *row)
{
	const json_t *path = mw_json_get(reader, object, "path", JSON_ARRAY);
	const char *kind = mw_json_get_text(reader, object, "kind");

	read_type(reader, object, row);
	row->stack =
		label_of(reader, object, mw_json_has(object, "variable") ? "variable" : "name");
	for (size_t i = 0; i < MW_MIN(json_array_size(path), LONGEST_PATH); i++) {
		const char *type = json_string_value(json_array_get(path, i));

		row->stack = mw_labels_add(reader->stacks, row->stack, type ? type : "");
	}
	row->values[MW_HELD_KIND] = MW_OWNER_SEVERAL;
	for (enum mw_owner_kind i = 0; kind && i < MW_OWNER_KIND_COUNT; i++)
		if (!strcmp(kind, mw_owner_kind_name(i)))
			row->values[MW_HELD_KIND] = i;
}

static struct mw_observation *add_observations(struct mw_json_reader *reader, const char *name,
					       size_t count)
{
	struct mw_snapshot *snapshot = reader->snapshot;
	size_t first = snapshot->observation_count;

	snapshot->observation_count += count;
	snapshot->observations = mw_resize(snapshot->observations, snapshot->observation_count,
					   sizeof(*snapshot->observations));
	for (size_t i = first; i < snapshot->observation_count; i++)
		snapshot->observations[i] =
			(struct mw_observation){ .name = mw_stacks_add_string(reader->stacks,
									      name) };
	return &snapshot->observations[first];
}

static void read_list(struct mw_json_reader *reader, const json_t *contents, const char *key,
		      const char *name, item_reader *read_item)
{
	const json_t *items = mw_json_get(reader, contents, key, JSON_ARRAY);
	struct mw_observation *added = add_observations(reader, name, json_array_size(items));

	reader->list = key;
	for (reader->index = 0; reader->index < json_array_size(items) && !reader->error;
	     reader->index++)
		read_item(reader, json_array_get(items, reader->index), &added[reader->index]);
	reader->list = NULL;
}

void mw_json_contents_read(struct mw_json_reader *reader, const json_t *root)
{
	const json_t *contents = mw_json_get(reader, root, "heap_contents", JSON_OBJECT);

	if (!contents)
		return;
	if (mw_json_has(contents, "by_process"))
		read_list(reader, contents, "by_process", MW_OBSERVED_HEAP, read_heap);
	else
		read_heap(reader, contents, add_observations(reader, MW_OBSERVED_HEAP, 1));
	read_list(reader, contents, "by_arena", MW_OBSERVED_ARENA, read_arena);
	read_list(reader, contents, "types", MW_OBSERVED_TYPE, read_type);
	read_list(reader, contents, "owners", MW_OBSERVED_OWNER, read_owner);
}

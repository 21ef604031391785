#include "query/contents.h"

#include <string.h>

#include "core/amount.h"
#include "core/labels.h"
#include "util/map.h"

enum mw_contents_method mw_heap_method(const struct mw_observation *heap)
{
	uint64_t method = (uint64_t)heap->values[MW_CONTENTS_METHOD];

	return method < MW_READ_METHOD_COUNT ? (enum mw_contents_method)method : MW_READ_RUNNING;
}

static void add_values(int64_t *sums, const int64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		mw_add(&sums[i], values[i]);
}

/* The files of a merge each have a row of one name. */
static void add_row(const struct mw_stacks *stacks, mw_held_rows *rows, struct mw_map *numbers,
		    const struct mw_observation *seen)
{
	uint64_t kind = MW_MIN((uint64_t)seen->values[MW_HELD_KIND], MW_OWNER_SEVERAL);
	struct mw_map_slot *slot = mw_map_put(numbers, kind << 32 | seen->detail);

	if (!slot->number) {
		MW_VEC_PUSH(rows, (struct mw_held_row){
					  .name = mw_stacks_string(stacks, seen->detail),
					  .kind = (enum mw_owner_kind)kind,
					  .pid = (int32_t)(seen->values[MW_HELD_PID] & INT32_MAX),
					  .labels = seen->stack });
		slot->number = rows->count;
	}
	add_values(rows->items[slot->number - 1].values, seen->values, MW_HELD_SUM_COUNT);
}

static int larger_heap_first(const void *left, const void *right)
{
	const struct mw_observation *one = *(const struct mw_observation *const *)left;
	const struct mw_observation *other = *(const struct mw_observation *const *)right;

	if (one->values[MW_CONTENTS_IN_USE] != other->values[MW_CONTENTS_IN_USE])
		return one->values[MW_CONTENTS_IN_USE] > other->values[MW_CONTENTS_IN_USE] ? -1 : 1;
	return (one->pid > other->pid) - (one->pid < other->pid);
}

static void add_heap(const struct mw_stacks *stacks, struct mw_heap_contents *contents,
		     const struct mw_observation *heap)
{
	const int64_t *values = heap->values;

	if (!contents->allocator)
		contents->allocator = mw_stacks_string(stacks, heap->detail);
	if (!contents->doubt)
		contents->doubt = mw_labels_get(stacks, heap->stack, 0);
	contents->method = MW_MAX(contents->method, mw_heap_method(heap));
	contents->pause_ns = MW_MAX(contents->pause_ns, (uint64_t)values[MW_CONTENTS_PAUSE_NS]);
	if (values[MW_CONTENTS_EXTENT] == MW_NOT_WALKED)
		return;
	contents->walked_count++;
	contents->is_partial |= values[MW_CONTENTS_EXTENT] == MW_PARTLY_WALKED;
	contents->interval_ns =
		MW_MAX(contents->interval_ns, (uint64_t)values[MW_CONTENTS_INTERVAL_NS]);
	add_values(contents->sums, values, MW_CONTENTS_SUM_COUNT);
}

struct mw_heap_contents mw_heap_contents_of(const struct mw_stacks *stacks,
					    const struct mw_snapshot *snapshot)
{
	struct mw_heap_contents contents = { 0 };
	struct mw_map type_numbers = { 0 };
	struct mw_map owner_numbers = { 0 };

	for (size_t i = 0; i < snapshot->observation_count; i++) {
		const struct mw_observation *seen = &snapshot->observations[i];
		const char *name = mw_stacks_string(stacks, seen->name);

		if (!strcmp(name, MW_OBSERVED_HEAP))
			MW_VEC_PUSH(&contents.heaps, seen);
		else if (seen->detail && !strcmp(name, MW_OBSERVED_ARENA))
			MW_VEC_PUSH(&contents.arenas, seen);
		else if (seen->detail && !strcmp(name, MW_OBSERVED_TYPE))
			add_row(stacks, &contents.types, &type_numbers, seen);
		else if (seen->detail && !strcmp(name, MW_OBSERVED_OWNER))
			add_row(stacks, &contents.owners, &owner_numbers, seen);
	}
	mw_map_clear(&type_numbers);
	mw_map_clear(&owner_numbers);
	if (contents.heaps.count)
		qsort((void *)contents.heaps.items, contents.heaps.count,
		      sizeof(const struct mw_observation *), larger_heap_first);
	for (size_t i = 0; i < contents.heaps.count; i++)
		add_heap(stacks, &contents, contents.heaps.items[i]);
	mw_held_rows_rank(&contents.types, MW_HELD_GROWTH);
	mw_held_rows_rank(&contents.owners, MW_HELD_GROWTH);
	return contents;
}

void mw_heap_contents_clear(struct mw_heap_contents *contents)
{
	MW_VEC_FREE(&contents->heaps);
	MW_VEC_FREE(&contents->arenas);
	MW_VEC_FREE(&contents->types);
	MW_VEC_FREE(&contents->owners);
}

static bool is_other(const struct mw_held_row *row)
{
	return !strcmp(row->name, MW_LABEL_OTHER);
}

static int larger_row_first(const void *left, const void *right, void *context)
{
	const struct mw_held_row *one = left;
	const struct mw_held_row *other = right;
	const enum mw_held_value keys[] = { *(const enum mw_held_value *)context, MW_HELD_BYTES };

	if (is_other(one) != is_other(other))
		return is_other(one) ? 1 : -1;
	for (size_t i = 0; i < MW_COUNT(keys); i++)
		if (one->values[keys[i]] != other->values[keys[i]])
			return one->values[keys[i]] > other->values[keys[i]] ? -1 : 1;
	return strcmp(one->name, other->name);
}

void mw_held_rows_rank(mw_held_rows *rows, enum mw_held_value by)
{
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), larger_row_first, &by);
}

void mw_held_rows_fold(mw_held_rows *rows, size_t limit)
{
	struct mw_held_row rest = { .name = MW_LABEL_OTHER, .kind = MW_OWNER_SEVERAL };

	if (!limit || rows->count <= limit)
		return;
	for (size_t i = limit; i < rows->count; i++)
		add_values(rest.values, rows->items[i].values, MW_HELD_SUM_COUNT);
	rows->items[limit] = rest;
	rows->count = limit + 1;
}

const char *mw_owner_variable(const struct mw_stacks *stacks, const struct mw_held_row *owner)
{
	const char *first = mw_labels_get(stacks, owner->labels, 0);

	return first && strcmp(first, owner->name) != 0 ? first : NULL;
}

char *mw_owner_path_text(const struct mw_stacks *stacks, const struct mw_held_row *owner, bool utf8)
{
	const char *variable = mw_owner_variable(stacks, owner);
	char *text = mw_strdup(variable ? variable : owner->name);

	for (size_t i = 1; i < mw_labels_count(stacks, owner->labels); i++) {
		MW_FREED char *before = text;

		text = mw_format("%s %s %s", before, utf8 ? "→" : "->",
				 mw_labels_get(stacks, owner->labels, i));
	}
	return text;
}

#include "query/contents.h"

#include <string.h>

#include "core/amount.h"
#include "core/labels.h"
#include "util/map.h"
#include "util/text.h"
#include "util/units.h"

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

/* A member's name has its global's in it, and a local's its function's. Several need all theirs. */
static char *owner_text(const struct mw_stacks *stacks, const struct mw_held_row *owner)
{
	const char *variable = mw_owner_variable(stacks, owner);

	if (!variable)
		return mw_strdup(owner->name);
	return strstr(variable, owner->name) ? mw_strdup(variable)
					     : mw_format("%s (%s)", owner->name, variable);
}

/* " → Session → 300 B", without the first `skipped` types. */
static char *steps_text(const struct mw_stacks *stacks, const struct mw_held_row *owner,
			size_t skipped, bool utf8)
{
	char *text = mw_strdup("");

	for (size_t i = MW_MAX(skipped, 1); i < mw_labels_count(stacks, owner->labels); i++) {
		MW_FREED char *before = text;

		text = mw_format("%s %s %s", before, utf8 ? "→" : "->",
				 i == skipped ? MW_ELLIPSIS
					      : mw_labels_get(stacks, owner->labels, i));
	}
	return text;
}

char *mw_owner_path_text(const struct mw_stacks *stacks, const struct mw_held_row *owner,
			 size_t columns, bool utf8)
{
	MW_FREED char *name = owner_text(stacks, owner);
	MW_FREED char *steps = steps_text(stacks, owner, 0, utf8);
	size_t name_columns = mw_text_width(name);

	for (size_t skipped = 1; name_columns + mw_text_width(steps) > columns &&
				 skipped + 1 < mw_labels_count(stacks, owner->labels);
	     skipped++) {
		free(steps);
		steps = steps_text(stacks, owner, skipped, utf8);
	}
	if (name_columns + mw_text_width(steps) <= columns)
		return mw_format("%s%s", name, steps);

	/* The owner's own name matters most, then the last type, and the member least. */
	size_t room = columns - MW_MIN(mw_text_width(steps), columns / 2);

	if (mw_text_width(owner->name) > room && mw_text_width(owner->name) <= columns)
		return mw_strdup(owner->name);

	MW_FREED char *cut = mw_text_fit(name_columns <= room ? name : owner->name, room, true);

	return mw_format("%s%s", cut, steps);
}

char *mw_path_text(const struct mw_stacks *stacks, mw_stack_id stack, bool utf8)
{
	if (!mw_labels_count(stacks, stack))
		return mw_strdup(MW_LABEL_OTHER);

	const struct mw_held_row owner = { .name = mw_labels_get(stacks, stack, 0),
					   .labels = stack };

	return mw_owner_path_text(stacks, &owner, SIZE_MAX, utf8);
}

char *mw_type_count_text(const char *type, int64_t count)
{
	return mw_format("%s block%s of %s%s", mw_show_count((uint64_t)count).text,
			 mw_plural((uint64_t)count), *type >= '0' && *type <= '9' ? "" : "type ",
			 type);
}

bool mw_is_inspection_of(const struct mw_stacks *stacks, const struct mw_snapshot *snapshot,
			 const char *mode)
{
	return snapshot->source == MW_SOURCE_INSPECT && snapshot->mode &&
	       !strcmp(mw_stacks_string(stacks, snapshot->mode), mode);
}

static uint64_t key_of(const struct mw_held_row *row)
{
	return mw_hash_bytes(row->name, strlen(row->name)) + row->kind;
}

static void subtract_row(struct mw_held_row *row, const struct mw_held_row *old)
{
	int64_t *values = row->values;

	values[MW_HELD_GROWTH] = mw_minus(values[MW_HELD_BYTES], old->values[MW_HELD_BYTES]);
	values[MW_HELD_COUNT_GROWTH] = mw_minus(values[MW_HELD_COUNT], old->values[MW_HELD_COUNT]);
	values[MW_HELD_LOST_GROWTH] = mw_minus(values[MW_HELD_LOST], old->values[MW_HELD_LOST]);
}

static void compare_rows(mw_held_rows *rows, const mw_held_rows *old)
{
	struct mw_map numbers = { 0 };

	for (size_t i = 0; i < rows->count; i++) {
		mw_map_put(&numbers, key_of(&rows->items[i]))->number = i;
		subtract_row(&rows->items[i], &(struct mw_held_row){ 0 });
	}
	for (size_t i = 0; i < old->count; i++) {
		const struct mw_held_row *then = &old->items[i];
		const struct mw_map_slot *slot = mw_map_find(&numbers, key_of(then));

		if (!slot)
			MW_VEC_PUSH(rows,
				    (struct mw_held_row){ .name = then->name, .kind = then->kind });
		subtract_row(&rows->items[slot ? slot->number : rows->count - 1], then);
	}
	mw_map_clear(&numbers);
	mw_held_rows_rank(rows, MW_HELD_GROWTH);
}

void mw_heap_contents_compare(struct mw_heap_contents *contents, const struct mw_heap_contents *old)
{
	int64_t *sums = contents->sums;

	sums[MW_CONTENTS_GROWTH] =
		mw_minus(sums[MW_CONTENTS_IN_USE], old->sums[MW_CONTENTS_IN_USE]);
	sums[MW_CONTENTS_LOST_GROWTH] =
		mw_minus(sums[MW_CONTENTS_LOST], old->sums[MW_CONTENTS_LOST]);
	sums[MW_CONTENTS_LOST_COUNT_GROWTH] =
		mw_minus(sums[MW_CONTENTS_LOST_COUNT], old->sums[MW_CONTENTS_LOST_COUNT]);
	compare_rows(&contents->types, &old->types);
	compare_rows(&contents->owners, &old->owners);
}

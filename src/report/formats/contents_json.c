#include "report/formats/contents_json.h"

#include "core/labels.h"
#include "query/contents.h"
#include "util/clock.h"

static void add_figures(struct mw_json *json, const int64_t *values, uint64_t interval_ns)
{
	for (size_t i = 0; i < (interval_ns ? MW_CONTENTS_SUM_COUNT : MW_CONTENTS_GROWTH); i++)
		mw_json_integer(json, mw_contents_value_names[i], values[i]);
	if (interval_ns)
		mw_json_real(json, "growth_seconds", (double)interval_ns / MW_SECOND);
}

static void add_reading(struct mw_json *json, enum mw_contents_method method, uint64_t pause_ns,
			bool is_partial, const char *doubt)
{
	mw_json_text(json, "method", mw_contents_method_names[method]);
	if (pause_ns)
		mw_json_real(json, "pause_seconds", (double)pause_ns / MW_SECOND);
	if (is_partial)
		mw_json_bool(json, "partial", true);
	if (doubt)
		mw_json_text(json, "doubt", doubt);
}

static void write_heap(struct mw_json *json, const struct mw_stacks *stacks,
		       const struct mw_observation *heap)
{
	const int64_t *values = heap->values;

	mw_json_object(json, NULL);
	mw_json_optional(json, "pid", heap->pid, heap->pid);
	mw_json_text(json, "allocator", mw_stacks_string(stacks, heap->detail));
	if (values[MW_CONTENTS_EXTENT] != MW_NOT_WALKED)
		add_figures(json, values, (uint64_t)values[MW_CONTENTS_INTERVAL_NS]);
	add_reading(json, mw_heap_method(heap), (uint64_t)values[MW_CONTENTS_PAUSE_NS],
		    values[MW_CONTENTS_EXTENT] == MW_PARTLY_WALKED,
		    mw_labels_get(stacks, heap->stack, 0));
	mw_json_end(json);
}

static void write_arenas(struct mw_json *json, const struct mw_stacks *stacks,
			 const mw_observation_list *arenas)
{
	mw_json_tall_array(json, "by_arena");
	for (size_t i = 0; i < arenas->count; i++) {
		const struct mw_observation *arena = arenas->items[i];

		mw_json_object(json, NULL);
		mw_json_integer(json, "pid", arena->pid);
		mw_json_integer(json, "arena",
				strtol(mw_stacks_string(stacks, arena->detail), NULL, 10));
		for (size_t value = MW_CONTENTS_IN_USE; value <= MW_CONTENTS_TRIMMABLE; value++)
			mw_json_integer(json, mw_contents_value_names[value], arena->values[value]);
		mw_json_end(json);
	}
	mw_json_end(json);
}

static void add_values(struct mw_json *json, const struct mw_held_row *row, size_t count,
		       bool has_growth)
{
	for (size_t i = 0; i < count; i++)
		if (has_growth || i < MW_HELD_GROWTH || i > MW_HELD_LOST_GROWTH)
			mw_json_integer(json, mw_held_value_names[i], row->values[i]);
	if (row->pid)
		mw_json_integer(json, "pid", row->pid);
}

static void write_type(struct mw_json *json, const struct mw_stacks *stacks,
		       const struct mw_held_row *type, bool has_growth)
{
	mw_json_object(json, NULL);
	mw_json_text(json, "name", type->name);
	add_values(json, type, MW_HELD_SUM_COUNT, has_growth);
	if (type->labels)
		mw_json_text(json, "sample", mw_labels_get(stacks, type->labels, 0));
	mw_json_end(json);
}

static void write_owner(struct mw_json *json, const struct mw_stacks *stacks,
			const struct mw_held_row *owner, bool has_growth)
{
	const char *variable = mw_owner_variable(stacks, owner);

	mw_json_object(json, NULL);
	mw_json_text(json, "name", owner->name);
	mw_json_text(json, "kind", mw_owner_kind_name(owner->kind));
	add_values(json, owner, MW_HELD_LOST_GROWTH, has_growth);
	if (variable)
		mw_json_text(json, "variable", variable);
	mw_json_array(json, "path");
	for (size_t i = 1; i < mw_labels_count(stacks, owner->labels); i++)
		mw_json_text(json, NULL, mw_labels_get(stacks, owner->labels, i));
	mw_json_end(json);
	mw_json_end(json);
}

static void write_rows(struct mw_json *json, const struct mw_report *report,
		       struct mw_heap_contents *contents)
{
	size_t limit = report->options->has_limit ? report->options->limit : 0;

	mw_held_rows_fold(&contents->types, limit);
	mw_held_rows_fold(&contents->owners, limit);
	mw_json_tall_array(json, "types");
	for (size_t i = 0; i < contents->types.count; i++)
		write_type(json, report->stacks, &contents->types.items[i], contents->interval_ns);
	mw_json_end(json);
	mw_json_tall_array(json, "owners");
	for (size_t i = 0; i < contents->owners.count; i++)
		write_owner(json, report->stacks, &contents->owners.items[i],
			    contents->interval_ns);
	mw_json_end(json);
	write_arenas(json, report->stacks, &contents->arenas);
}

void mw_contents_json(struct mw_json *json, const struct mw_report *report)
{
	MW_HEAP_CONTENTS contents = mw_heap_contents_of(report->stacks, report->snapshot);

	if (!contents.heaps.count)
		return;
	mw_json_tall_object(json, "heap_contents");
	mw_json_text(json, "allocator", contents.allocator);
	if (contents.walked_count)
		add_figures(json, contents.sums, contents.interval_ns);
	add_reading(json, contents.method, contents.pause_ns, contents.is_partial, contents.doubt);
	if (contents.walked_count)
		write_rows(json, report, &contents);
	mw_json_tall_array(json, "by_process");
	for (size_t i = 0; i < contents.heaps.count; i++)
		write_heap(json, report->stacks, contents.heaps.items[i]);
	mw_json_end(json);
	mw_json_end(json);
}

#include "report/diff/contents.h"

#include <inttypes.h>

#include "core/amount.h"
#include "report/fields.h"
#include "report/held_rows.h"

/* The new side's rows have their growth since the old. */
struct pair {
	struct mw_heap_contents old, new;
};

static void clear_pair(struct pair *pair)
{
	mw_heap_contents_clear(&pair->old);
	mw_heap_contents_clear(&pair->new);
}

#define PAIR __attribute__((cleanup(clear_pair))) struct pair

static bool read_pair(const struct mw_comparison *comparison, struct pair *pair)
{
	const struct mw_report *sides = comparison->sides;

	pair->old = mw_heap_contents_of(sides[MW_OLD].stacks, sides[MW_OLD].snapshot);
	pair->new = mw_heap_contents_of(sides[MW_NEW].stacks, sides[MW_NEW].snapshot);
	mw_heap_contents_compare(&pair->new, &pair->old);
	pair->new.doubt = pair->new.doubt ? pair->new.doubt : pair->old.doubt;
	return pair->old.walked_count && pair->new.walked_count;
}

bool mw_comparison_contents_text(const struct mw_comparison *comparison)
{
	const struct mw_report *report = &comparison->sides[MW_NEW];
	PAIR pair;

	if (!read_pair(comparison, &pair) || comparison->metric != MW_HEAP ||
	    report->options->by != MW_BY_DEFAULT)
		return false;
	fputc('\n', report->layout.out);
	for (int of_owners = 1; of_owners >= 0; of_owners--) {
		struct mw_held_list list = mw_held_list_of(report, &pair.new, of_owners, true);

		mw_held_list_write(report, &list);
		MW_VEC_FREE(&list.rows);
	}
	return true;
}

static void write_total(const struct mw_layout *layout, const struct pair *pair, const char *name,
			enum mw_contents_value value)
{
	int64_t old = pair->old.sums[value];
	int64_t new = pair->new.sums[value];

	mw_layout_line(layout, MW_EMPHASIS_PLAIN, "  %-14s %9s %9s %10s", name,
		       mw_show_size(old).text, mw_show_size(new).text,
		       new == old ? "same" : mw_show_change(mw_minus(new, old)).text);
}

void mw_comparison_contents_totals(const struct mw_comparison *comparison)
{
	const struct mw_layout *layout = &comparison->sides[MW_NEW].layout;
	PAIR pair;

	if (read_pair(comparison, &pair))
		write_total(layout, &pair, "slack", MW_CONTENTS_FREE_RESIDENT);
}

static int64_t old_bytes(const struct mw_held_row *row)
{
	return mw_minus(row->values[MW_HELD_BYTES], row->values[MW_HELD_GROWTH]);
}

static int64_t old_count(const struct mw_held_row *row)
{
	return mw_minus(row->values[MW_HELD_COUNT], row->values[MW_HELD_COUNT_GROWTH]);
}

static const char *status_of(const struct mw_held_row *row)
{
	if (!old_count(row))
		return "new";
	return row->values[MW_HELD_COUNT] ? "changed" : "gone";
}

/* As with sites, only what has changed is listed. */
static void keep_changes(const struct mw_comparison *comparison, mw_held_rows *rows)
{
	const struct mw_report_options *options = comparison->sides[MW_NEW].options;
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++)
		if (rows->items[i].values[MW_HELD_GROWTH] ||
		    rows->items[i].values[MW_HELD_COUNT_GROWTH])
			rows->items[kept++] = rows->items[i];
	rows->count = kept;
	mw_held_rows_fold(rows, options->has_limit ? options->limit : 0);
}

static void write_json_rows(struct mw_json *json, const mw_held_rows *rows, bool are_owners)
{
	mw_json_tall_array(json, are_owners ? "owners" : "types");
	for (size_t i = 0; i < rows->count; i++) {
		const struct mw_held_row *row = &rows->items[i];

		mw_json_object(json, NULL);
		mw_json_text(json, "name", row->name);
		if (are_owners)
			mw_json_text(json, "kind", mw_owner_kind_name(row->kind));
		mw_json_text(json, "status", status_of(row));
		mw_json_integer(json, "old", old_bytes(row));
		mw_json_integer(json, "new", row->values[MW_HELD_BYTES]);
		mw_json_integer(json, "growth", row->values[MW_HELD_GROWTH]);
		mw_json_integer(json, "old_count", old_count(row));
		mw_json_integer(json, "new_count", row->values[MW_HELD_COUNT]);
		if (!are_owners)
			mw_json_integer(json, "lost_growth", row->values[MW_HELD_LOST_GROWTH]);
		mw_json_end(json);
	}
	mw_json_end(json);
}

void mw_comparison_contents_json(const struct mw_comparison *comparison, struct mw_json *json)
{
	PAIR pair;

	if (!read_pair(comparison, &pair))
		return;
	mw_json_tall_object(json, "heap_contents");
	for (size_t i = 0; i < MW_CONTENTS_GROWTH; i++) {
		mw_json_object(json, mw_contents_value_names[i]);
		mw_json_integer(json, "old", pair.old.sums[i]);
		mw_json_integer(json, "new", pair.new.sums[i]);
		mw_json_integer(json, "growth", mw_minus(pair.new.sums[i], pair.old.sums[i]));
		mw_json_end(json);
	}
	if (pair.new.doubt)
		mw_json_text(json, "doubt", pair.new.doubt);
	keep_changes(comparison, &pair.new.types);
	keep_changes(comparison, &pair.new.owners);
	write_json_rows(json, &pair.new.types, false);
	write_json_rows(json, &pair.new.owners, true);
	mw_json_end(json);
}

static void write_tsv_rows(FILE *out, const mw_held_rows *rows, bool are_owners)
{
	for (size_t i = 0; i < rows->count; i++) {
		const struct mw_held_row *row = &rows->items[i];

		fprintf(out, "%s\tend\t", are_owners ? "owner" : "type");
		mw_write_field(out, row->name);
		fprintf(out,
			"\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64
			"\t\t\t\t\t%s\t\n",
			status_of(row), old_bytes(row), row->values[MW_HELD_BYTES],
			row->values[MW_HELD_GROWTH], old_count(row), row->values[MW_HELD_COUNT],
			are_owners ? mw_owner_kind_name(row->kind) : "");
	}
}

void mw_comparison_contents_tsv(const struct mw_comparison *comparison)
{
	const struct mw_report *report = &comparison->sides[MW_NEW];
	PAIR pair;

	if (!read_pair(comparison, &pair) || report->options->has_metric)
		return;
	keep_changes(comparison, &pair.new.owners);
	keep_changes(comparison, &pair.new.types);
	write_tsv_rows(report->layout.out, &pair.new.owners, true);
	write_tsv_rows(report->layout.out, &pair.new.types, false);
}

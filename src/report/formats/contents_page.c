#include "report/formats/contents_page.h"

#include "core/labels.h"
#include "query/contents_words.h"
#include "report/held_rows.h"

static void write_row(struct mw_json *json, const struct mw_report *report,
		      const struct mw_held_list *list, const struct mw_held_row *row)
{
	MW_FREED char *name = mw_held_list_name(report, list, row, SIZE_MAX);
	bool is_type = !list->is_of_owners;

	mw_json_object(json, NULL);
	mw_json_printable(json, "name", name);
	mw_json_integer(json, "bytes", row->values[MW_HELD_BYTES]);
	mw_json_integer(json, "count", row->values[MW_HELD_COUNT]);
	mw_json_optional(json, "growth", list->has_growth, row->values[MW_HELD_GROWTH]);
	mw_json_optional(json, "pinned", row->values[MW_HELD_PINNED], row->values[MW_HELD_PINNED]);
	mw_json_optional(json, "lost", row->values[MW_HELD_LOST], row->values[MW_HELD_LOST]);
	mw_json_printable(json, "kind",
			  is_type || !row->pid ? NULL : mw_owner_kind_name(row->kind));
	mw_json_printable(json, "sample",
			  is_type ? mw_labels_get(report->stacks, row->labels, 0) : NULL);
	mw_json_end(json);
}

static void write_rows(struct mw_json *json, const struct mw_report *report,
		       const struct mw_heap_contents *contents, bool of_owners)
{
	struct mw_held_list list =
		mw_held_list_of(report, contents, of_owners, contents->interval_ns);

	if (report->options->has_limit)
		mw_held_rows_fold(&list.rows, report->options->limit);
	mw_json_tall_array(json, of_owners ? "owners" : "types");
	for (size_t i = 0; i < list.rows.count; i++)
		write_row(json, report, &list, &list.rows.items[i]);
	mw_json_end(json);
	MW_VEC_FREE(&list.rows);
}

void mw_contents_page_data(struct mw_json *json, const struct mw_report *report)
{
	static const struct {
		const char *key;
		char *(*text_of)(const struct mw_heap_contents *contents);
	} lines[] = { { "heap", mw_contents_heap_text },
		      { "sum", mw_contents_sum_text },
		      { "lost", mw_contents_lost_text },
		      { "slack", mw_contents_slack_text } };
	struct mw_report in_utf8 = *report;
	MW_HEAP_CONTENTS contents = mw_heap_contents_of(report->stacks, report->snapshot);

	if (!contents.heaps.count)
		return;
	in_utf8.layout.utf8 = true;
	mw_json_object(json, "contents");
	mw_json_bool(json, "inDoubt", contents.doubt);
	mw_json_bool(json, "twice",
		     mw_is_inspection_of(report->stacks, report->snapshot, MW_MODE_TWO_LOOKS));
	for (size_t i = 0; i < MW_COUNT(lines); i++) {
		MW_FREED char *text = lines[i].text_of(&contents);

		mw_json_printable(json, lines[i].key, text);
	}
	write_rows(json, &in_utf8, &contents, true);
	write_rows(json, &in_utf8, &contents, false);
	mw_json_end(json);
}

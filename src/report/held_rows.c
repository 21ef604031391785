#include "report/held_rows.h"

#include <string.h>

#include "core/amount.h"
#include "core/labels.h"

#define MOST_ROWS 8
#define SMALL_DIVISOR 100 /* A row with less than this fraction is one of the others. */
#define SAMPLE_INDENT 4

static bool is_named(const struct mw_held_row *row, const char *name)
{
	return !strcmp(row->name, name);
}

static struct mw_held_row lost_row(const struct mw_heap_contents *contents)
{
	const int64_t *sums = contents->sums;

	return (struct mw_held_row){
		.name = MW_LABEL_LOST,
		.values = { [MW_HELD_BYTES] = sums[MW_CONTENTS_LOST],
			    [MW_HELD_COUNT] = sums[MW_CONTENTS_LOST_COUNT],
			    [MW_HELD_GROWTH] = sums[MW_CONTENTS_LOST_GROWTH],
			    [MW_HELD_COUNT_GROWTH] = sums[MW_CONTENTS_LOST_COUNT_GROWTH] },
	};
}

static bool has_changed(const struct mw_held_row *row, int64_t whole_change)
{
	int64_t growth = row->values[MW_HELD_GROWTH];

	return growth > whole_change / SMALL_DIVISOR || growth < -(whole_change / SMALL_DIVISOR);
}

static int64_t whole_change_of(const mw_held_rows *rows)
{
	int64_t sum = 0;

	for (size_t i = 0; i < rows->count; i++) {
		int64_t growth = rows->items[i].values[MW_HELD_GROWTH];

		mw_add(&sum, growth < 0 ? mw_minus(0, growth) : growth);
	}
	return sum;
}

/* Moves the rows that are large, or have changed much, to the front, and returns their number. */
static size_t gather_notable(struct mw_held_list *list)
{
	MW_FREED struct mw_held_row *rest = mw_alloc(list->rows.count, sizeof(*rest));
	int64_t whole_change = whole_change_of(&list->rows);
	size_t kept = 0;
	size_t rest_count = 0;

	for (size_t i = 0; i < list->rows.count; i++) {
		struct mw_held_row row = list->rows.items[i];
		bool notable = row.values[MW_HELD_BYTES] >= list->whole_bytes / SMALL_DIVISOR ||
			       has_changed(&row, whole_change) || !i;

		if (notable && !is_named(&row, MW_LABEL_OTHER))
			list->rows.items[kept++] = row;
		else
			rest[rest_count++] = row;
	}
	for (size_t i = 0; i < rest_count; i++)
		list->rows.items[kept + i] = rest[i];
	return kept;
}

struct mw_held_list mw_held_list_of(const struct mw_report *report,
				    const struct mw_heap_contents *contents, bool of_owners,
				    bool has_growth)
{
	const mw_held_rows *rows = of_owners ? &contents->owners : &contents->types;
	struct mw_held_list list = { of_owners, has_growth, contents->doubt != NULL,
				     .whole_bytes = contents->sums[MW_CONTENTS_IN_USE] };
	size_t limit = report->options->limit;

	for (size_t i = 0; i < rows->count; i++)
		MW_VEC_PUSH(&list.rows, rows->items[i]);
	if (of_owners &&
	    (contents->sums[MW_CONTENTS_LOST] || contents->sums[MW_CONTENTS_LOST_GROWTH]))
		MW_VEC_PUSH(&list.rows, lost_row(contents));
	mw_held_rows_rank(&list.rows, MW_HELD_GROWTH);
	if (report->options->has_limit) {
		list.shown = limit ? MW_MIN(limit, list.rows.count) : list.rows.count;
		return list;
	}
	list.shown = gather_notable(&list);
	list.shown = MW_MIN(list.shown, MOST_ROWS);
	return list;
}

static const char *sample_of(const struct mw_report *report, const struct mw_held_list *list,
			     const struct mw_held_row *row)
{
	return list->is_of_owners ? NULL : mw_labels_get(report->stacks, row->labels, 0);
}

size_t mw_held_list_lines(const struct mw_report *report, const struct mw_held_list *list)
{
	size_t lines = list->rows.count ? 1 + list->shown + (list->shown < list->rows.count) : 0;

	for (size_t i = 0; i < list->shown; i++)
		lines += sample_of(report, list, &list->rows.items[i]) != NULL;
	return lines;
}

static char *figures_of(const struct mw_held_list *list, const struct mw_held_row *row)
{
	const int64_t *values = row->values;
	struct mw_shown size = mw_show_size(values[MW_HELD_BYTES]);
	struct mw_shown count = mw_show_count((uint64_t)values[MW_HELD_COUNT]);

	if (list->has_growth)
		return mw_format("%10s %9s %10s  ",
				 values[MW_HELD_GROWTH]
					 ? mw_show_change(values[MW_HELD_GROWTH]).text
					 : "same",
				 size.text, count.text);
	return mw_format("%10s %4s %10s  ", size.text,
			 mw_show_share(values[MW_HELD_BYTES], list->whole_bytes).text, count.text);
}

/* What follows the name, and does not give way to it. */
static char *remark_on(const struct mw_held_list *list, const struct mw_held_row *row)
{
	int64_t lost_bytes = row->values[MW_HELD_LOST];

	if (list->is_of_owners)
		return row->kind == MW_OWNER_GLOBAL || row->kind == MW_OWNER_SEVERAL
			       ? mw_strdup("")
			       : mw_format("  (%s)", mw_owner_kind_name(row->kind));
	if (!lost_bytes || lost_bytes < row->values[MW_HELD_BYTES] / SMALL_DIVISOR)
		return mw_strdup("");
	return mw_format("  (%s %s)",
			 lost_bytes == row->values[MW_HELD_BYTES] ? "all"
								  : mw_show_size(lost_bytes).text,
			 list->is_in_doubt ? "with no holder found" : "lost");
}

char *mw_held_list_name(const struct mw_report *report, const struct mw_held_list *list,
			const struct mw_held_row *row, size_t columns)
{
	if (!list->is_of_owners)
		return mw_strdup(row->name);
	if (is_named(row, MW_LABEL_LOST))
		return mw_strdup(list->is_in_doubt ? "[no holder found]"
						   : MW_LABEL_LOST " nothing points to it");
	return mw_owner_path_text(report->stacks, row, columns, report->layout.utf8);
}

static void write_row(const struct mw_report *report, const struct mw_held_list *list,
		      const struct mw_held_row *row)
{
	const struct mw_layout *layout = &report->layout;
	MW_FREED char *figures = figures_of(list, row);
	MW_FREED char *remark = remark_on(list, row);
	size_t used = strlen(figures) + strlen(remark);
	size_t room = MW_MAX(layout->columns, used + strlen(MW_ELLIPSIS) + 1) - used;
	MW_FREED char *name = mw_held_list_name(report, list, row, room);
	MW_FREED char *fitted = mw_text_fit(name, room, layout->utf8);
	const char *sample = sample_of(report, list, row);

	mw_layout_put(layout, MW_EMPHASIS_PLAIN, "%s%s", figures, fitted);
	if (*remark)
		mw_layout_put(layout, MW_EMPHASIS_FAINT, "%s", remark);
	fputc('\n', layout->out);
	if (sample)
		mw_layout_line(layout, MW_EMPHASIS_FAINT, "%*s%s",
			       (int)strlen(figures) + SAMPLE_INDENT, "", sample);
}

static void write_rest(const struct mw_report *report, const struct mw_held_list *list)
{
	struct mw_held_row rest = { 0 };
	size_t count = list->rows.count - list->shown;
	bool has_more = false;

	for (size_t i = list->shown; i < list->rows.count; i++) {
		has_more |= is_named(&list->rows.items[i], MW_LABEL_OTHER);
		for (size_t value = 0; value < MW_HELD_SUM_COUNT; value++)
			mw_add(&rest.values[value], list->rows.items[i].values[value]);
	}

	MW_FREED char *figures = figures_of(list, &rest);

	if (count == 1 && !has_more)
		write_row(report, list, &list->rows.items[list->shown]);
	else if (has_more)
		mw_layout_line(&report->layout, MW_EMPHASIS_FAINT, "%sthe others", figures);
	else if (count)
		mw_layout_line(&report->layout, MW_EMPHASIS_FAINT, "%s%s others", figures,
			       mw_show_count(count).text);
}

void mw_held_list_write(const struct mw_report *report, const struct mw_held_list *list)
{
	const char *heading = list->is_of_owners ? "Who holds it" : "What it is";

	if (!list->rows.count)
		return;
	if (list->has_growth)
		mw_layout_line(&report->layout, MW_EMPHASIS_HEADING, "%10s %9s %10s  %s", "Growth",
			       "In use", "Blocks", heading);
	else
		mw_layout_line(&report->layout, MW_EMPHASIS_HEADING, "%10s %4s %10s  %s", "In use",
			       "", "Blocks", heading);
	for (size_t i = 0; i < list->shown; i++)
		write_row(report, list, &list->rows.items[i]);
	write_rest(report, list);
}

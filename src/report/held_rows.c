#include "report/held_rows.h"

#include <string.h>

#include "core/amount.h"
#include "core/labels.h"

#define MOST_ROWS 8
#define SMALL_SHARE 0.01 /* A row with less is one of the others. */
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

struct wholes {
	double bytes, change;
};

/* The larger of its shares in what is held and in what has changed. */
static double importance_of(const struct mw_held_row *row, const struct wholes *wholes)
{
	if (is_named(row, MW_LABEL_OTHER))
		return -1;

	double held = (double)row->values[MW_HELD_BYTES] / wholes->bytes;
	double changed = (double)row->values[MW_HELD_GROWTH] / wholes->change;

	return MW_MAX(held, MW_MAX(changed, -changed));
}

static int most_important_first(const void *left, const void *right, void *wholes)
{
	const struct mw_held_row *one = left;
	const struct mw_held_row *other = right;
	double difference = importance_of(other, wholes) - importance_of(one, wholes);

	return difference < 0 ? -1 : difference > 0 ? 1 : strcmp(one->name, other->name);
}

/*
 * A large row that has not grown is shown too, since that clears it. Rows are measured against the
 * footprint if that is less, or a huge block that was never written would hide all the others.
 */
static void choose_rows(struct mw_held_list *list, int64_t footprint_bytes)
{
	int64_t whole_bytes = footprint_bytes > 0 ? MW_MIN(list->whole_bytes, footprint_bytes)
						  : list->whole_bytes;
	struct wholes wholes = { (double)MW_MAX(whole_bytes, 1), 1 };

	for (size_t i = 0; i < list->rows.count; i++) {
		double growth = (double)list->rows.items[i].values[MW_HELD_GROWTH];

		wholes.change += MW_MAX(growth, -growth);
	}
	if (list->rows.count)
		qsort_r(list->rows.items, list->rows.count, sizeof(*list->rows.items),
			most_important_first, &wholes);
	while (list->shown < MW_MIN(list->rows.count, MOST_ROWS) &&
	       (!list->shown ||
		importance_of(&list->rows.items[list->shown], &wholes) >= SMALL_SHARE))
		list->shown++;
}

static struct mw_held_row lost_part_of(const struct mw_held_row *type)
{
	return (struct mw_held_row){ .name = type->name,
				     .labels = type->labels,
				     .values = { [MW_HELD_BYTES] = type->values[MW_HELD_LOST],
						 [MW_HELD_COUNT] = type->values[MW_HELD_LOST_COUNT],
						 [MW_HELD_GROWTH] =
							 type->values[MW_HELD_LOST_GROWTH] } };
}

struct mw_held_list mw_held_list_of(const struct mw_report *report,
				    const struct mw_heap_contents *contents, bool of_owners,
				    bool has_growth)
{
	const struct mw_report_options *options = report->options;
	const int64_t *sums = contents->sums;
	const mw_held_rows *rows = of_owners ? &contents->owners : &contents->types;
	struct mw_held_list list = { .is_of_owners = of_owners,
				     .is_of_lost = options->has_at && options->at == MW_AT_LOST,
				     .has_growth = has_growth,
				     .is_in_doubt = contents->doubt != NULL };

	list.whole_bytes = sums[list.is_of_lost ? MW_CONTENTS_LOST : MW_CONTENTS_IN_USE];
	for (size_t i = 0; i < rows->count; i++)
		if (!list.is_of_lost)
			MW_VEC_PUSH(&list.rows, rows->items[i]);
		else if (rows->items[i].values[MW_HELD_LOST] && !list.is_in_doubt)
			MW_VEC_PUSH(&list.rows, lost_part_of(&rows->items[i]));
	if (of_owners && !list.is_of_lost &&
	    (sums[MW_CONTENTS_LOST] || sums[MW_CONTENTS_LOST_GROWTH]))
		MW_VEC_PUSH(&list.rows, lost_row(contents));
	if (!options->has_limit) {
		choose_rows(&list, report->snapshot->totals[MW_FOOTPRINT].at[MW_AT_END]);
		return list;
	}
	mw_held_rows_rank(&list.rows, MW_HELD_GROWTH);
	list.shown = options->limit ? MW_MIN(options->limit, list.rows.count) : list.rows.count;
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
	if (!lost_bytes || (double)lost_bytes < (double)row->values[MW_HELD_BYTES] * SMALL_SHARE)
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

void mw_held_list_write(const struct mw_report *report, struct mw_held_list *list)
{
	const char *heading = list->is_of_owners ? "Who holds it"
			      : list->is_of_lost ? "What is lost"
						 : "What it is";
	mw_held_rows shown = { list->rows.items, list->shown, list->shown };

	if (!list->rows.count)
		return;
	if (list->has_growth)
		mw_layout_line(&report->layout, MW_EMPHASIS_HEADING, "%10s %9s %10s  %s", "Growth",
			       "In use", "Blocks", heading);
	else
		mw_layout_line(&report->layout, MW_EMPHASIS_HEADING, "%10s %4s %10s  %s", "In use",
			       "", "Blocks", heading);
	mw_held_rows_rank(&shown, MW_HELD_GROWTH);
	for (size_t i = 0; i < list->shown; i++)
		write_row(report, list, &list->rows.items[i]);
	write_rest(report, list);
}

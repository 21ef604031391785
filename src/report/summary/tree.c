#include "report/summary/tree.h"

#include <string.h>

#include "core/amount.h"
#include "query/contents.h"
#include "query/headline.h"
#include "query/process_groups.h"
#include "query/process_names.h"
#include "util/alloc.h"

#define TABLE_ROWS 4
#define SHORT_TABLE_ROWS 3 /* On a short screen: a parent, its workers and the others. */
#define BRIEF_TABLE_ROWS 2 /* When blocks are the subject. */
#define SMALL_DIVISOR 50   /* A group with less than this fraction is one of the others. */
#define OUTLIER_FACTOR 1.5
#define OUTLIER_ROWS 5

enum column {
	FIGURE,
	GROWTH,
	PRIVATE,
	THREADS,
	COLUMN_COUNT
};

struct table_row {
	struct mw_shown cells[COLUMN_COUNT];
};

struct ranked {
	const struct mw_process *process;
	int64_t bytes;
};

static int compare_ranked(const void *first, const void *second)
{
	const struct ranked *a = first;
	const struct ranked *b = second;

	if (a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	return a->process < b->process ? -1 : a->process > b->process;
}

static bool has_peak(const struct mw_total *totals, enum mw_metric metric)
{
	return totals[metric].has[MW_AT_PEAK];
}

/* A cell that would tell nothing is empty. */
static struct table_row row_of(const struct mw_process_groups *groups,
			       const struct mw_process_group *group)
{
	bool has_footprint = groups->metric == MW_FOOTPRINT;
	bool since_attach = groups->at == MW_AT_END;
	struct table_row row = { .cells[FIGURE] = mw_show_size(group->bytes) };
	char *threads = row.cells[THREADS].text;

	if (has_footprint && since_attach)
		row.cells[GROWTH] = mw_show_change(mw_minus(group->bytes, group->start_bytes));
	if (has_footprint && has_peak(groups->snapshot->totals, MW_PRIVATE))
		row.cells[PRIVATE] = mw_show_size(group->private_bytes);
	if (since_attach && group->start_threads && group->start_threads != group->threads)
		snprintf(threads, sizeof(row.cells[THREADS].text), "%u to %u", group->start_threads,
			 group->threads);
	else if (group->threads)
		snprintf(threads, sizeof(row.cells[THREADS].text), "%u", group->threads);
	return row;
}

static struct mw_process_group sum_of(const struct mw_process_group *groups, size_t count)
{
	struct mw_process_group sum = { 0 };

	for (size_t i = 0; i < count; i++) {
		sum.count += groups[i].count;
		mw_add(&sum.bytes, groups[i].bytes);
		mw_add(&sum.private_bytes, groups[i].private_bytes);
		mw_add(&sum.start_bytes, groups[i].start_bytes);
		sum.threads += groups[i].threads;
		sum.start_threads += groups[i].start_threads;
	}
	return sum;
}

/* A column that is empty, or that has one thread for each process, gets no width. */
static void measure_columns(const struct mw_process_groups *groups, const struct table_row *rows,
			    size_t count, int *widths)
{
	struct mw_process_group all = sum_of(groups->items, groups->count);

	for (size_t column = 0; column < COLUMN_COUNT; column++) {
		for (size_t i = 1; i < count; i++)
			widths[column] =
				MW_MAX(widths[column], (int)strlen(rows[i].cells[column].text));
		if (column == THREADS && all.threads <= all.count && all.start_threads <= all.count)
			widths[column] = 0;
		if (widths[column])
			widths[column] =
				MW_MAX(widths[column], (int)strlen(rows[0].cells[column].text)) + 2;
	}
}

/* A long text goes on below itself, so that a title stays whole. */
static void write_row(const struct mw_layout *layout, enum mw_emphasis emphasis,
		      const struct table_row *row, const int *widths, const char *text)
{
	MW_FREED char *cells = mw_strdup("");

	for (size_t column = 0; column < COLUMN_COUNT; column++) {
		MW_FREED char *before = cells;

		cells = mw_format("%s%*s", before, widths[column],
				  widths[column] ? row->cells[column].text : "");
	}
	mw_layout_wrap(layout, emphasis, (unsigned)MW_MIN(strlen(cells) + 2, layout->columns / 2),
		       "%s  %s", cells, text);
}

static void write_table(const struct mw_report *report, size_t most)
{
	static const char *const heads[MW_METRIC_COUNT] = { [MW_FOOTPRINT] = "Footprint",
							    [MW_PSS] = "PSS",
							    [MW_RSS] = "RSS",
							    [MW_MAPPED] = "Mapped" };
	const struct mw_layout *layout = &report->layout;
	MW_SCOPED(mw_process_groups) groups = mw_process_groups_new(
		report->stacks, report->snapshot, mw_headline_moment(report->snapshot));
	int64_t least = report->snapshot->totals[groups->metric].at[groups->at] / SMALL_DIVISOR;
	struct table_row rows[TABLE_ROWS + 1] = {
		{ { { "" }, { "growth" }, { "private" }, { "threads" } } }
	};
	int widths[COLUMN_COUNT] = { 0 };
	size_t shown = 1;
	size_t used = 2;

	if (!groups->count)
		return;
	while (shown < MW_MIN(groups->count, most - 1) && groups->items[shown].bytes >= least)
		shown++;
	shown += groups->count == shown + 1;

	struct mw_process_group others = sum_of(groups->items + shown, groups->count - shown);

	snprintf(rows[0].cells[FIGURE].text, sizeof(rows[0].cells[FIGURE].text), "%s",
		 heads[groups->metric]);
	for (size_t i = 0; i < shown + !!others.count; i++)
		rows[i + 1] = row_of(groups, i < shown ? &groups->items[i] : &others);
	measure_columns(groups, rows, 1 + shown + !!others.count, widths);
	if (mw_is_inspection_of(report->stacks, report->snapshot, MW_MODE_ONE_LOOK))
		widths[GROWTH] = 0;
	for (size_t column = 0; column < COLUMN_COUNT; column++)
		used += (size_t)widths[column];
	fputc('\n', layout->out);
	write_row(layout, MW_EMPHASIS_HEADING, &rows[0], widths,
		  groups->at == MW_AT_PEAK ? "processes at the peak" : "processes");
	for (size_t i = 0; i < shown; i++) {
		MW_FREED char *text = mw_process_group_text(
			report->stacks, groups, &groups->items[i],
			layout->columns - MW_MIN(used, layout->columns), layout->utf8);

		write_row(layout, MW_EMPHASIS_PLAIN, &rows[i + 1], widths, text);
	}
	if (others.count) {
		MW_FREED char *text = mw_format("%s others", mw_show_count(others.count).text);

		write_row(layout, MW_EMPHASIS_FAINT, &rows[shown + 1], widths, text);
	}
}

/* For each file that has the figure, its process with the highest peak; largest first. */
static size_t rank_parts(const struct mw_snapshot *snapshot, enum mw_metric metric,
			 struct ranked *parts)
{
	size_t count = 0;

	for (size_t i = 0; i < snapshot->process_count; i++) {
		const struct mw_process *process = &snapshot->processes[i];
		int64_t bytes = process->totals[metric].at[MW_AT_PEAK];

		if (process->part < snapshot->part_count && has_peak(process->totals, metric) &&
		    (!parts[process->part].process || bytes > parts[process->part].bytes))
			parts[process->part] = (struct ranked){ process, bytes };
	}
	for (size_t i = 0; i < snapshot->part_count; i++)
		if (parts[i].process)
			parts[count++] = parts[i];
	qsort(parts, count, sizeof(*parts), compare_ranked);
	return count;
}

static void write_outliers(const struct mw_report *report, enum mw_metric metric)
{
	const struct mw_layout *layout = &report->layout;
	MW_FREED struct ranked *parts = mw_alloc(report->snapshot->part_count, sizeof(*parts));
	size_t count = rank_parts(report->snapshot, metric, parts);
	size_t outliers = 0;

	if (count < 2 || parts[count / 2].bytes <= 0)
		return;

	int64_t median = parts[count / 2].bytes;

	fputc('\n', layout->out);
	mw_layout_wrap(layout, MW_EMPHASIS_HEADING, 2,
		       "Peak %s of each file's largest process: %s to %s, median %s",
		       mw_metric_names[metric], mw_show_size(parts[count - 1].bytes).text,
		       mw_show_size(parts[0].bytes).text, mw_show_size(median).text);
	for (size_t i = 0; i < count; i++) {
		double factor = (double)parts[i].bytes / (double)median;

		if ((factor < OUTLIER_FACTOR && factor > 1 / OUTLIER_FACTOR) ||
		    outliers++ >= OUTLIER_ROWS)
			continue;

		MW_FREED char *label =
			mw_process_label(report->stacks, report->snapshot, parts[i].process);

		mw_layout_line(layout, MW_EMPHASIS_WARNING,
			       "  %8s  outlier, %.1f times the median: %s (%s)",
			       mw_show_size(parts[i].bytes).text, factor,
			       mw_command_program(report->stacks, &parts[i].process->command),
			       label);
	}
	if (outliers > OUTLIER_ROWS)
		mw_layout_line(layout, MW_EMPHASIS_FAINT, "  and %zu more outliers",
			       outliers - OUTLIER_ROWS);
}

void mw_summary_processes(const struct mw_summary *summary)
{
	const struct mw_report *report = &summary->report;
	size_t rows = summary->is_short ? SHORT_TABLE_ROWS : TABLE_ROWS;

	if (mw_has_notable_children(report->snapshot))
		write_table(report,
			    mw_metric_has_blocks(summary->view.metric) ? BRIEF_TABLE_ROWS : rows);
	if (report->snapshot->part_count > 1)
		write_outliers(report, summary->view.metric);
}

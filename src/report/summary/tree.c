#include "report/summary/tree.h"

#include <string.h>

#include "query/process_names.h"
#include "query/run.h"
#include "util/alloc.h"

#define TABLE_ROWS 4
#define SHORT_TABLE_ROWS 2 /* When blocks are the subject, and need the screen. */
#define NAME_COLUMNS 15
#define SMALL_DIVISOR 50 /* A process with less than this fraction is one of the others. */
#define OUTLIER_FACTOR 1.5
#define OUTLIER_ROWS 5

static const enum mw_metric table_metrics[] = { MW_PSS, MW_RSS, MW_MAPPED };
static const char *const table_heads[] = { "PSS", "RSS", "mapped" };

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

static int64_t at_peak(const struct mw_snapshot *snapshot, const struct mw_process *process,
		       enum mw_metric metric)
{
	if (!has_peak(process->totals, metric))
		return 0;
	return has_peak(snapshot->totals, MW_RSS) ? process->at_headline[metric]
						  : process->totals[metric].at_tree_peak;
}

/* A line's figures, added up over some processes. */
static void write_cells(const struct mw_report *report, const struct ranked *ranked, size_t count)
{
	for (size_t column = 0; column < MW_COUNT(table_metrics); column++) {
		enum mw_metric metric = table_metrics[column];
		uint64_t sum = 0;
		bool measured = false;

		for (size_t i = 0; i < count; i++) {
			sum += (uint64_t)at_peak(report->snapshot, ranked[i].process, metric);
			measured |= has_peak(ranked[i].process->totals, metric);
		}
		if (has_peak(report->snapshot->totals, metric))
			fprintf(report->layout.out, " %9s",
				measured ? mw_show_size((int64_t)sum).text : "-");
	}
}

static void write_process(const struct mw_report *report, const struct ranked *ranked, size_t used)
{
	const struct mw_layout *layout = &report->layout;
	const struct mw_command *command = &ranked->process->command;
	MW_FREED char *name = mw_text_fit(mw_command_program(report->stacks, command), NAME_COLUMNS,
					  layout->utf8);
	MW_FREED char *label = mw_process_label(report->stacks, report->snapshot, ranked->process);
	const char *subject = mw_command_subject(report->stacks, command);
	MW_FREED char *words = mw_format("   %s%s%s", label, *subject ? "  " : "", subject);
	MW_FREED char *fitted = mw_text_fit(words, layout->columns - used, layout->utf8);

	fprintf(layout->out, "  %s%*s", name, (int)(NAME_COLUMNS - mw_text_width(name)), "");
	write_cells(report, ranked, 1);
	fprintf(layout->out, "%s\n", fitted);
}

/* Returns the columns that it took. */
static size_t write_heads(const struct mw_report *report)
{
	size_t used = NAME_COLUMNS + 2;

	fputc('\n', report->layout.out);
	mw_layout_put(&report->layout, MW_EMPHASIS_HEADING, "%-*s", (int)used, "At the peak");
	for (size_t column = 0; column < MW_COUNT(table_metrics); column++) {
		if (has_peak(report->snapshot->totals, table_metrics[column])) {
			mw_layout_put(&report->layout, MW_EMPHASIS_HEADING, " %9s",
				      table_heads[column]);
			used += strlen(" 123456789");
		}
	}
	fputc('\n', report->layout.out);
	return used;
}

static void write_table(const struct mw_report *report, enum mw_metric metric, size_t most)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	MW_FREED struct ranked *ranked = mw_alloc(snapshot->process_count, sizeof(*ranked));
	int64_t least = snapshot->totals[metric].at[MW_AT_PEAK] / SMALL_DIVISOR;
	size_t count = 0;
	size_t shown = 1;

	for (size_t i = 0; i < snapshot->process_count; i++) {
		const struct mw_process *process = &snapshot->processes[i];

		ranked[count] = (struct ranked){ process, at_peak(snapshot, process, metric) };
		count += ranked[count].bytes > 0;
	}
	if (!count)
		return;
	qsort(ranked, count, sizeof(*ranked), compare_ranked);
	while (shown < MW_MIN(count, most - 1) && ranked[shown].bytes >= least)
		shown++;
	shown += count == shown + 1;

	size_t used = write_heads(report);

	for (size_t i = 0; i < shown; i++)
		write_process(report, &ranked[i], used);
	if (shown < count) {
		MW_FREED char *name = mw_format("%s others", mw_show_count(count - shown).text);

		fprintf(report->layout.out, "  %-*s", NAME_COLUMNS, name);
		write_cells(report, ranked + shown, count - shown);
		fputc('\n', report->layout.out);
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

void mw_summary_processes(const struct mw_report *report, const struct mw_view *view)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	size_t column = 0;

	while (column < MW_COUNT(table_metrics) &&
	       !has_peak(snapshot->totals, table_metrics[column]))
		column++;
	if (mw_is_tree(snapshot) && column < MW_COUNT(table_metrics))
		write_table(report, table_metrics[column],
			    mw_metric_has_blocks(view->metric) ? SHORT_TABLE_ROWS : TABLE_ROWS);
	if (snapshot->part_count > 1)
		write_outliers(report, view->metric);
}

#include "report/diff/text.h"

#include <string.h>

#include "query/title.h"
#include "report/budget.h"
#include "report/warnings.h"
#include "util/alloc.h"

#define GROWN_ROWS 8
#define SHRUNK_ROWS 4
#define BLAMED_ROWS 3
#define BLAME_DIVISOR 50 /* A site is named if it has at least this fraction of the growth. */
#define HUGE_PERCENT 1e5

static struct mw_shown show_percent(struct mw_growth growth)
{
	struct mw_shown shown = { 0 };
	double percent = growth.old > 0 ? 100 * (double)growth.bytes / (double)growth.old : 0;

	if (growth.old > 0 && growth.bytes && percent < HUGE_PERCENT)
		snprintf(shown.text, sizeof(shown.text), "%+.1f%%", percent);
	return shown;
}

static bool is_listed(const struct mw_comparison *comparison, enum mw_metric metric,
		      enum mw_moment at)
{
	if (metric == comparison->metric && at == comparison->at)
		return true;
	if (mw_metric_has_blocks(metric))
		return true;
	return at == MW_AT_PEAK && !mw_metrics[metric].is_minor;
}

static void write_total(const struct mw_comparison *comparison, enum mw_metric metric,
			enum mw_moment at)
{
	struct mw_growth growth = mw_comparison_growth(comparison, metric, at);
	MW_FREED char *name = mw_format("%s@%s", mw_metric_names[metric], mw_moment_names[at]);
	struct mw_shown percent = show_percent(growth);
	bool estimate = comparison->sides[MW_OLD].snapshot->totals[metric].estimate ||
			comparison->sides[MW_NEW].snapshot->totals[metric].estimate;

	mw_layout_line(&comparison->sides[MW_NEW].layout, MW_EMPHASIS_PLAIN,
		       "  %-14s %9s %9s %10s%*s%s", name, mw_show_size(growth.old).text,
		       mw_show_size(growth.new).text,
		       growth.bytes ? mw_show_change(growth.bytes).text : "same",
		       *percent.text || estimate ? (int)strlen(" +12345.6%") : 0, percent.text,
		       estimate ? "  (an estimate)" : "");
}

static void write_totals(const struct mw_comparison *comparison)
{
	const struct mw_layout *layout = &comparison->sides[MW_NEW].layout;

	mw_layout_line(layout, MW_EMPHASIS_HEADING, "  %-14s %9s %9s %10s", "", "old", "new",
		       "change");
	for (enum mw_metric metric = MW_METRIC_COUNT; metric--;)
		for (enum mw_moment at = 0; at < MW_MOMENT_COUNT; at++)
			if (mw_comparison_has(comparison, metric, at) &&
			    is_listed(comparison, metric, at))
				write_total(comparison, metric, at);
}

static void write_change(const struct mw_layout *layout, const struct mw_changes *changes,
			 const struct mw_change *change)
{
	enum mw_side side = mw_change_side(change);
	MW_FREED char *figures =
		mw_format("  %9s %8s > %-8s  ", mw_show_change(change->growth).text,
			  change->row[MW_OLD] ? mw_show_size(change->bytes[MW_OLD]).text : "new",
			  change->row[MW_NEW] ? mw_show_size(change->bytes[MW_NEW]).text : "gone");
	MW_FREED char *title =
		mw_row_title(changes->rows[side], change->row[side],
			     layout->columns - (unsigned)strlen(figures), layout->utf8);

	mw_layout_line(layout, MW_EMPHASIS_PLAIN, "%s%s", figures, title);
}

/* The changes in one direction, largest first. */
static void write_direction(const struct mw_report *report, const struct mw_changes *changes,
			    bool grown)
{
	const struct mw_view *view = &changes->rows[MW_NEW]->view;
	size_t limit = grown ? GROWN_ROWS : SHRUNK_ROWS;
	size_t others = 0;
	int64_t rest = 0;

	limit = report->options->has_limit ? report->options->limit : limit;
	for (size_t i = 0; i < changes->count; i++) {
		const struct mw_change *change =
			&changes->items[grown ? i : changes->count - 1 - i];

		if ((change->growth > 0) != grown)
			break;
		if (!i) {
			fputc('\n', report->layout.out);
			mw_layout_line(&report->layout, MW_EMPHASIS_HEADING, "%s: %s@%s",
				       grown ? "Grew" : "Shrank", mw_metric_names[view->metric],
				       mw_moment_names[view->at]);
		}
		if (!limit || i < limit) {
			write_change(&report->layout, changes, change);
		} else {
			others++;
			rest = mw_plus(rest, change->growth);
		}
	}
	if (others)
		mw_layout_line(&report->layout, MW_EMPHASIS_FAINT, "  %9s %21s%zu other%s",
			       mw_show_change(rest).text, "", others, mw_plural(others));
}

static void write_notes(const struct mw_comparison *comparison)
{
	for (size_t side = 0; side < MW_SIDE_COUNT; side++) {
		const struct mw_report *report = &comparison->sides[side];

		for (size_t i = 0; i < report->snapshot->warning_count; i++) {
			const struct mw_warning *warning = &report->snapshot->warnings[i];
			const char *text = mw_stacks_string(report->stacks, warning->text);

			if (!warning->stack && text && !mw_warning_is_note(report->stacks, warning))
				mw_layout_wrap(&report->layout, MW_EMPHASIS_WARNING, 2,
					       "Warning, %s: %s", comparison->paths[side], text);
		}
	}
}

void mw_comparison_write_text(const struct mw_comparison *comparison)
{
	const struct mw_report *report = &comparison->sides[MW_NEW];
	enum mw_metric metric = mw_metrics[comparison->metric].sites;

	mw_layout_wrap(&report->layout, MW_EMPHASIS_HEADING, 2, "memwatch diff: from %s to %s",
		       comparison->paths[MW_OLD], comparison->paths[MW_NEW]);
	write_notes(comparison);
	fputc('\n', report->layout.out);
	write_totals(comparison);
	if (metric == MW_METRIC_COUNT)
		return;

	MW_SCOPED(mw_changes) changes =
		mw_comparison_changes(comparison, metric, comparison->at, report->options->by);

	write_direction(report, changes, true);
	write_direction(report, changes, false);
	if (!changes->count)
		fprintf(report->layout.out, "\nNo site changed in %s@%s.\n",
			mw_metric_names[metric], mw_moment_names[comparison->at]);
}

void mw_comparison_explain(const struct mw_comparison *comparison, const struct mw_budget *budget)
{
	const struct mw_report *report = &comparison->sides[MW_NEW];
	struct mw_growth growth = mw_comparison_growth(comparison, budget->metric, budget->at);
	struct mw_shown percent = show_percent(growth);
	enum mw_metric metric = mw_metrics[budget->metric].sites;

	mw_layout_wrap(&report->layout, MW_EMPHASIS_ALARM, 2,
		       "Budget exceeded: %s@%s grew by %s (%s%s%s to %s); the limit is %g%% and %s",
		       mw_metric_names[budget->metric], mw_moment_names[budget->at],
		       mw_show_size(growth.bytes).text, percent.text, *percent.text ? ", " : "",
		       mw_show_size(growth.old).text, mw_show_size(growth.new).text,
		       budget->percent, mw_show_size((int64_t)budget->limit_bytes).text);
	if (metric == MW_METRIC_COUNT)
		return;

	MW_SCOPED(mw_changes) changes =
		mw_comparison_changes(comparison, metric, budget->at, MW_BY_STACK);

	for (size_t i = 0; i < MW_MIN(changes->count, BLAMED_ROWS); i++) {
		const struct mw_change *change = &changes->items[i];
		enum mw_side side = mw_change_side(change);

		if (change->growth <= 0 || (i && change->growth < growth.bytes / BLAME_DIVISOR))
			break;
		mw_budget_blame(&report->layout, changes->rows[side], change->row[side],
				mw_show_change(change->growth).text);
	}
}

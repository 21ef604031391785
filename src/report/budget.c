#include "report/budget.h"

#include "query/budget.h"
#include "query/title.h"
#include "report/calls.h"
#include "util/alloc.h"

#define BLAMED_ROWS 3
#define BLAMED_CALLS 8
#define BLAME_INDENT 15
/* A site is named if it holds at least this fraction of the figure. */
#define BLAME_DIVISOR 50

void mw_budget_blame(const struct mw_layout *layout, const struct mw_rows *rows,
		     const struct mw_row *row, const char *figure)
{
	if (row->kind == MW_ROW_SITES &&
	    !mw_frames_user_part(rows->frames, row->sum.stack).all_runtime &&
	    !mw_stacks_label(mw_frames_stacks(rows->frames), row->sum.stack)) {
		struct mw_stack_walk walk = mw_stack_walk_user(rows->frames, row->sum.stack);

		fprintf(layout->out, "  %9s  from%s\n", figure,
			row->one_stack ? "" : " stacks such as");
		mw_write_calls(layout, walk, BLAME_INDENT, BLAMED_CALLS);
		return;
	}

	MW_FREED char *title =
		mw_row_title(rows, row, layout->columns - BLAME_INDENT, layout->utf8);

	mw_layout_line(layout, MW_EMPHASIS_PLAIN, "  %9s  %s", figure, title);
}

static void blame(const struct mw_report *report, const struct mw_budget *budget, int64_t value)
{
	const struct mw_layout *layout = &report->layout;
	enum mw_metric metric = mw_metrics[budget->metric].sites;

	if (metric == MW_METRIC_COUNT)
		return;

	struct mw_view view = mw_budget_view(report->options, metric, budget->at);

	view.by = MW_BY_DEFAULT;
	view.limit = BLAMED_ROWS;

	MW_SCOPED(mw_rows) rows = mw_rows_new(report->frames, report->snapshot, &view);

	if (metric != budget->metric && rows->count)
		mw_layout_line(layout, MW_EMPHASIS_FAINT, "  %s has no sites; those of %s are:",
			       mw_metrics[budget->metric].title, mw_metric_noun(metric));
	for (size_t i = 0; i < rows->count && rows->items[i].kind == MW_ROW_SITES; i++) {
		const struct mw_row *row = &rows->items[i];

		if (i && row->value < value / BLAME_DIVISOR)
			break;
		mw_budget_blame(layout, rows, row, mw_show_size(row->value).text);
	}
}

static void explain_budget(const struct mw_report *report, const struct mw_budget *budget,
			   int64_t value)
{
	bool estimate = report->snapshot->totals[budget->metric].estimate;

	mw_layout_wrap(&report->layout, MW_EMPHASIS_ALARM, 2,
		       "Budget exceeded: %s@%s is %s%s, which is %s over its limit of %s",
		       mw_metric_names[budget->metric], mw_moment_names[budget->at],
		       estimate ? "an estimated " : "", mw_show_size(value).text,
		       mw_show_size(value - (int64_t)budget->limit_bytes).text,
		       mw_show_size((int64_t)budget->limit_bytes).text);
	blame(report, budget, value);
}

struct mw_error *mw_budgets_judge(const struct mw_report *report, bool explain, bool *exceeded)
{
	struct mw_error *error = NULL;

	*exceeded = false;
	for (size_t i = 0; i < report->options->budget_count; i++) {
		const struct mw_budget *budget = &report->options->budgets[i];

		if (budget->growth)
			continue;
		if (!report->snapshot->totals[budget->metric].has[budget->at]) {
			error = error ? error : mw_budget_check(report->snapshot, budget);
			continue;
		}

		int64_t value = mw_budget_value(report->frames, report->snapshot, report->options,
						budget->metric, budget->at);

		*exceeded |= mw_budget_is_exceeded(budget, value);
		if (explain && mw_budget_is_exceeded(budget, value))
			explain_budget(report, budget, value);
	}
	return error;
}

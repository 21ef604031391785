/* The summary: one screen that says who holds the memory, and what to do next. */
#include "report/summary/summary.h"

#include <stdlib.h>

#include "query/run.h"
#include "report/budget.h"
#include "report/summary/advice.h"
#include "report/summary/findings.h"
#include "report/summary/headline.h"
#include "report/summary/histogram.h"
#include "report/summary/section.h"
#include "report/summary/tree.h"
#include "report/warnings.h"
#include "util/alloc.h"

#define SCREEN_LINES 24
#define MAIN_ROWS 8
#define SHARED_MAIN_ROWS 5 /* When other sections want the screen too. */
#define FEWEST_MAIN_ROWS 2
#define GROUPED_ROWS 16 /* With --by. */
#define SIDE_ROWS 3
#define MOST_SIDES 3
#define FEWEST_CALLS 100 /* With fewer allocations, nobody cares who made most. */

/* The ranked lists: the one that was asked for, and those that tell more. */
struct body {
	struct mw_section main, sides[MOST_SIDES];
	size_t side_count;
	bool is_elastic; /* The user has not said what the main one is to show. */
};

/* Text that is kept back until its lines have been counted. */
struct draft {
	struct mw_report report;
	char *text;
	size_t len_bytes;
};

static void add_side(const struct mw_report *report, struct body *body, struct mw_view view,
		     size_t limit)
{
	view.limit = limit;

	struct mw_section side = mw_section_of(report, view, true);

	if (side.shown)
		body->sides[body->side_count++] = side;
	else
		mw_rows_free(side.rows);
}

/* Whether most temporary blocks come from other sites than those that allocate most often. */
static bool hides_temporaries(const struct mw_report *report, struct mw_view view)
{
	view.rank = MW_RANK_COUNT;
	view.limit = SIDE_ROWS;

	MW_SCOPED(mw_rows) rows = mw_rows_new(report->frames, report->snapshot, &view);

	return rows->count > SIDE_ROWS &&
	       rows->items[SIDE_ROWS].sum.temporary_count >
		       report->snapshot->totals[view.metric].temporary_count / 2;
}

/* Whether the temporary blocks are led by the row that has already been shown with their share. */
static bool repeats(const struct mw_section *last, const struct mw_section *before)
{
	return last->rows->view.rank == MW_RANK_TEMPORARY &&
	       before->rows->view.rank == MW_RANK_COUNT &&
	       last->rows->items[0].key == before->rows->items[0].key;
}

static void add_block_sides(const struct mw_report *report, struct body *body, struct mw_view view)
{
	const struct mw_total *total = &report->snapshot->totals[view.metric];

	if (view.at == MW_AT_PEAK) {
		view.at = MW_AT_END;
		add_side(report, body, view, SIDE_ROWS);
	}
	if (view.metric == MW_HEAP && !report->options->has_metric &&
	    mw_summary_bypasses_malloc(report)) {
		add_side(report, body, mw_view_of(report->snapshot, report->options, MW_RSS),
			 SHARED_MAIN_ROWS);
		return;
	}
	if (total->count < FEWEST_CALLS)
		return;
	view.at = MW_AT_TOTAL;
	view.rank = MW_RANK_COUNT;
	add_side(report, body, view, SIDE_ROWS);
	view.rank = MW_RANK_TEMPORARY;
	if (total->temporary_count >= total->count / MW_SMALL_DIVISOR &&
	    hides_temporaries(report, view))
		add_side(report, body, view, SIDE_ROWS - 1);
	if (body->side_count > 1 &&
	    repeats(&body->sides[body->side_count - 1], &body->sides[body->side_count - 2]))
		mw_rows_free(body->sides[--body->side_count].rows);
}

static bool has_stacks(const struct mw_report *report, enum mw_metric metric)
{
	for (size_t i = 0; i < report->snapshot->site_count; i++) {
		const struct mw_site *site = &report->snapshot->sites[i];

		if (site->metric == metric && !mw_stacks_label(report->stacks, site->stack))
			return true;
	}
	return false;
}

/* Without main rows if there is nothing to rank. */
static struct body body_of(const struct mw_report *report, struct mw_view view)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	bool plain = !report->options->has_at && view.by == MW_BY_DEFAULT;
	bool blocks = plain && mw_metric_has_blocks(view.metric);
	bool growth = plain && view.rank == MW_RANK_GROWTH;
	struct body body = { .is_elastic =
				     !report->options->has_limit && view.by == MW_BY_DEFAULT };

	if (!mw_view_has_sites(snapshot, view.metric) ||
	    (blocks && !has_stacks(report, view.metric)))
		return body;
	if (body.is_elastic)
		view.limit =
			mw_is_tree(snapshot) || blocks || growth ? SHARED_MAIN_ROWS : MAIN_ROWS;
	else if (!report->options->has_limit)
		view.limit = GROUPED_ROWS;
	body.main = mw_section_of(report, view, body.is_elastic);
	if (blocks) {
		add_block_sides(report, &body, view);
	} else if (growth && snapshot->totals[MW_RSS].has[MW_AT_END]) {
		struct mw_view held = mw_view_of(snapshot, report->options, MW_RSS);

		held.at = MW_AT_END;
		add_side(report, &body, held, SHARED_MAIN_ROWS);
	}
	return body;
}

static size_t lines_of_sides(const struct body *body)
{
	size_t lines = 0;

	for (size_t i = 0; i < body->side_count; i++)
		lines += mw_section_lines(&body->sides[i]);
	return lines;
}

/*
 * Takes one line from the sides, and leaves each `fewest` rows. Folded rows go first, then empty
 * lines, then the last row of the longest.
 */
static bool shorten_sides(struct body *body, size_t fewest)
{
	struct mw_section *spaced = NULL;
	struct mw_section *longest = NULL;

	for (size_t i = 0; i < body->side_count; i++) {
		struct mw_section *side = &body->sides[i];

		if (side->shown > MW_MAX(mw_section_sites(side), 1)) {
			side->shown--;
			return true;
		}
		spaced = side->tight ? spaced : side;
		if (side->shown > fewest && (!longest || side->shown >= longest->shown))
			longest = side;
	}
	for (size_t i = 0; spaced && i < body->side_count; i++)
		body->sides[i].tight = true;
	if (!spaced && longest)
		longest->shown--;
	return spaced || longest;
}

/* As far as each list keeps its first answer. The main one stays twice as long as a side. */
static void fit(const struct mw_report *report, struct body *body, size_t lines)
{
	struct mw_view view = body->main.rows->view;
	size_t sites = mw_section_sites(&body->main);
	size_t kept = sites;
	size_t main_lines = mw_section_lines(&body->main);
	bool has_others =
		sites < body->main.shown && body->main.rows->items[sites].kind == MW_ROW_OTHERS;

	while (main_lines + lines_of_sides(body) > lines) {
		if (shorten_sides(body, MW_MAX(kept / 2, 1)))
			continue;
		if (kept <= FEWEST_MAIN_ROWS)
			break;
		kept--;
		main_lines -= has_others;
		has_others = true;
	}
	if (kept == sites)
		return;
	mw_rows_free(body->main.rows);
	view.limit = kept;
	body->main = mw_section_of(report, view, true);
}

static void write_body(const struct mw_report *report, struct mw_view view, size_t other_lines)
{
	struct body body = body_of(report, view);

	if (!body.main.rows)
		return;
	/* Nothing is given up for a screen that warnings have filled anyway. */
	if (body.is_elastic && other_lines < SCREEN_LINES)
		fit(report, &body, SCREEN_LINES - other_lines);
	mw_section_write(report, &body.main);
	mw_rows_free(body.main.rows);
	for (size_t i = 0; i < body.side_count; i++) {
		mw_section_write(report, &body.sides[i]);
		mw_rows_free(body.sides[i].rows);
	}
}

static void begin_draft(struct draft *draft, const struct mw_report *report)
{
	*draft = (struct draft){ .report = *report };
	draft->report.layout.out = open_memstream(&draft->text, &draft->len_bytes);
	if (!draft->report.layout.out)
		mw_alloc_fail();
}

/* Returns its lines. */
static size_t end_draft(struct draft *draft)
{
	size_t lines = 0;

	if (fclose(draft->report.layout.out))
		mw_alloc_fail();
	for (size_t i = 0; i < draft->len_bytes; i++)
		lines += draft->text[i] == '\n';
	return lines;
}

/* Returns whether any was exceeded. */
static bool write_budgets(const struct mw_report *report)
{
	bool exceeded = false;

	/* A budget that cannot be judged is reported by mw_report_judge. */
	mw_error_free(mw_budgets_judge(report, false, &exceeded));
	if (exceeded) {
		fputc('\n', report->layout.out);
		mw_error_free(mw_budgets_judge(report, true, &exceeded));
	}
	return exceeded;
}

static struct mw_view main_view(const struct mw_report *report)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	struct mw_report_options options = *report->options;
	struct mw_view view;
	struct mw_error *error = mw_view_choose(&view, snapshot, &options);

	/* A run is not repeated lightly: show what there is; mw_report_judge tells what is not. */
	if (error) {
		mw_error_free(error);
		options.has_metric = options.has_at = false;
		mw_error_free(mw_view_choose(&view, snapshot, &options));
	}
	if (mw_metrics[view.metric].sites != MW_METRIC_COUNT)
		view = mw_view_of(snapshot, &options, mw_metrics[view.metric].sites);
	if (snapshot->source == MW_SOURCE_ATTACH && !options.has_at &&
	    snapshot->totals[view.metric].has[MW_AT_END]) {
		view.at = MW_AT_END;
		view.rank = MW_RANK_GROWTH;
	}
	return view;
}

struct mw_error *mw_write_summary(const struct mw_report *report)
{
	struct mw_view view = main_view(report);
	MW_FINDINGS findings = mw_findings_of(report->snapshot, report->frames, report->options);
	struct draft head;
	struct draft tail;

	begin_draft(&head, report);
	mw_summary_headline(&head.report, &view);
	mw_summary_findings(&head.report, &findings);
	mw_summary_processes(&head.report, &view);
	begin_draft(&tail, report);
	mw_write_probes(&tail.report, false);
	mw_write_warnings(&tail.report, false);
	if (!write_budgets(&tail.report) && mw_view_has_sites(report->snapshot, view.metric))
		mw_summary_advice(&tail.report, &view);

	size_t lines = end_draft(&head) + end_draft(&tail);

	fputs(head.text, report->layout.out);
	write_body(report, view, lines);
	fputs(tail.text, report->layout.out);
	free(head.text);
	free(tail.text);
	return NULL;
}

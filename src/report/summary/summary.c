/* The summary: one screen that says who holds the memory, and what to do next. */
#include "report/summary/summary.h"

#include <stdlib.h>

#include "report/budget.h"
#include "report/summary/advice.h"
#include "report/summary/findings.h"
#include "report/summary/headline.h"
#include "report/summary/histogram.h"
#include "report/summary/lists.h"
#include "report/summary/title.h"
#include "report/summary/tree.h"
#include "report/warnings.h"
#include "util/alloc.h"

#define SCREEN_LINES 24

/* Text that is kept back until its lines have been counted. */
struct draft {
	char *text;
	size_t len_bytes;
};

typedef void part_writer(const struct mw_summary *summary, const struct mw_lists *lists);

static void write_head(const struct mw_summary *summary, const struct mw_lists *lists)
{
	(void)lists;
	mw_summary_title(&summary->report);
	mw_summary_failures(summary);
	mw_summary_headline(summary);
	mw_summary_findings(summary);
	mw_summary_processes(summary);
}

static void write_tail(const struct mw_summary *summary, const struct mw_lists *lists)
{
	const struct mw_report *report = &summary->report;

	mw_write_probes(report, false);
	mw_write_warnings(report, summary->is_short ? MW_WARNINGS_WITHOUT_NOTES : MW_WARNINGS_FEW);
	if (!mw_write_budgets(report) && mw_view_has_sites(report->snapshot, summary->view.metric))
		mw_summary_advice(summary, lists->count ? &lists->items[0].rows->view : NULL);
}

/* Replaces the draft's text, and returns its lines. */
static size_t redraft(struct draft *draft, part_writer *write, struct mw_summary summary,
		      const struct mw_lists *lists)
{
	size_t lines = 0;

	free(draft->text);
	summary.report.layout.out = open_memstream(&draft->text, &draft->len_bytes);
	if (!summary.report.layout.out)
		mw_alloc_fail();
	write(&summary, lists);
	if (fclose(summary.report.layout.out))
		mw_alloc_fail();
	for (size_t i = 0; i < draft->len_bytes; i++)
		lines += draft->text[i] == '\n';
	return lines;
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
	MW_FINDINGS findings = mw_findings_of(report->snapshot, report->frames, report->options);
	struct mw_summary summary = { .report = *report,
				      .view = main_view(report),
				      .findings = &findings };
	struct mw_lists lists = mw_lists_of(report, summary.view);
	struct draft head = { 0 };
	struct draft tail = { 0 };
	size_t lines = redraft(&head, write_head, summary, &lists) +
		       redraft(&tail, write_tail, summary, &lists);

	if (lists.is_elastic && lines + mw_lists_fair_lines(&lists) > SCREEN_LINES) {
		summary.is_short = true;
		lines = redraft(&head, write_head, summary, &lists) +
			redraft(&tail, write_tail, summary, &lists);
	}
	/* No row is given up for a screen that warnings have filled anyway. */
	if (lines < SCREEN_LINES)
		mw_lists_fit(report, &lists, SCREEN_LINES - lines);
	fputs(head.text, report->layout.out);
	for (size_t i = 0; i < lists.count; i++)
		mw_section_write(report, &lists.items[i]);
	fputs(tail.text, report->layout.out);
	mw_lists_clear(&lists);
	free(head.text);
	free(tail.text);
	return NULL;
}

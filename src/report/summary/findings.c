#include "report/summary/findings.h"

#include <string.h>

#include "query/headline.h"
#include "query/resident.h"
#include "query/title.h"

#define INDENT 3

static void write_finding(const struct mw_layout *layout, const struct mw_finding *finding,
			  size_t number)
{
	mw_layout_wrap(layout, finding->is_failure ? MW_EMPHASIS_ALARM : MW_EMPHASIS_HEADING,
		       INDENT, "%zu. %s", number, finding->text);
	mw_layout_wrap(layout, MW_EMPHASIS_PLAIN, INDENT, "%*s%s", INDENT, "", finding->remedy);
}

static void write_some(const struct mw_summary *summary, bool failures)
{
	bool any = false;

	for (size_t i = 0; i < summary->findings->count; i++) {
		if (summary->findings->items[i].is_failure != failures)
			continue;
		fputs(any ? "" : "\n", summary->report.layout.out);
		write_finding(&summary->report.layout, &summary->findings->items[i], i + 1);
		any = true;
	}
}

static void write_largest_holder(const struct mw_report *report, enum mw_metric metric)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	struct mw_view view = { .metric = metric, .drop_own = true, .limit = 1 };
	MW_SCOPED(mw_resident) resident = mw_resident_new(
		report->stacks, snapshot, &view,
		mw_has_footprint(snapshot) ? MW_RESIDENT_ANONYMOUS : MW_RESIDENT_ONCE);
	MW_SCOPED(mw_rows) rows = mw_rows_new(report->frames, &resident->snapshot, &view);

	if (!rows->count || rows->items[0].value <= 0 ||
	    (mw_has_footprint(snapshot) &&
	     !mw_is_notable(rows->items[0].value, snapshot->totals[MW_FOOTPRINT].at[MW_AT_PEAK])))
		return;

	MW_FREED char *lead =
		mw_format("  The largest holder had %s: ", mw_show_size(rows->items[0].value).text);
	MW_FREED char *title =
		mw_row_title(rows, &rows->items[0], report->layout.columns - (unsigned)strlen(lead),
			     report->layout.utf8);

	mw_layout_line(&report->layout, MW_EMPHASIS_ALARM, "%s%s", lead, title);
}

/* A recording of release 0.1.0 has only this warning, and none of the evidence for a finding. */
static void write_oom_warnings(const struct mw_report *report, enum mw_metric metric)
{
	bool any = false;

	for (size_t i = 0; i < report->snapshot->warning_count; i++) {
		const struct mw_warning *warning = &report->snapshot->warnings[i];
		const char *text = mw_stacks_string(report->stacks, warning->text);

		if (mw_warning_kind_is(report->stacks, warning->kind, MW_WARN_OOM_KILL)) {
			fputs(any ? "" : "\n", report->layout.out);
			mw_layout_wrap(&report->layout, MW_EMPHASIS_ALARM, 2, "Out of memory: %s",
				       text ? text : "");
			any = true;
		}
	}
	if (any)
		write_largest_holder(report, metric);
}

void mw_summary_failures(const struct mw_summary *summary)
{
	if (summary->findings->count && summary->findings->items[0].is_failure)
		write_some(summary, true);
	else
		write_oom_warnings(&summary->report, summary->view.metric);
}

void mw_summary_findings(const struct mw_summary *summary)
{
	write_some(summary, false);
}

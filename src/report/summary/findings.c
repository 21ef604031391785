#include "report/summary/findings.h"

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

void mw_summary_failures(const struct mw_summary *summary)
{
	write_some(summary, true);
}

void mw_summary_findings(const struct mw_summary *summary)
{
	write_some(summary, false);
}

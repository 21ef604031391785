#include "report/summary/findings.h"

#define INDENT 3

void mw_summary_findings(const struct mw_report *report, const mw_findings *findings)
{
	const struct mw_layout *layout = &report->layout;

	if (findings->count)
		fputc('\n', layout->out);
	for (size_t i = 0; i < findings->count; i++) {
		const struct mw_finding *finding = &findings->items[i];

		mw_layout_wrap(layout,
			       finding->is_failure ? MW_EMPHASIS_ALARM : MW_EMPHASIS_HEADING,
			       INDENT, "%zu. %s", i + 1, finding->text);
		mw_layout_wrap(layout, MW_EMPHASIS_PLAIN, INDENT, "%*s%s", INDENT, "",
			       finding->remedy);
	}
}

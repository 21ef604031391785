#include "findings/leak.h"

#include "core/amount.h"
#include "query/budget.h"
#include "query/condense.h"
#include "query/run.h"
#include "util/units.h"

/* So that its rows are those of the summary on a common terminal. */
#define ROW_COLUMNS 54
#define SHOWN_ROWS 5

struct lost {
	int64_t bytes;
	uint64_t count;
	const struct mw_row *largest, *most_direct;
};

static bool is_unsure(const struct mw_evidence *evidence)
{
	for (size_t i = 0; i < evidence->snapshot->warning_count; i++)
		if (mw_warning_kind_is(evidence->stacks, evidence->snapshot->warnings[i].kind,
				       MW_WARN_LEAKS_UNSURE))
			return true;
	return false;
}

static struct lost add_up(const struct mw_rows *rows)
{
	struct lost lost = { 0 };

	for (size_t i = 0; i < rows->count && rows->items[i].kind != MW_ROW_SUPPRESSED; i++) {
		const struct mw_row *row = &rows->items[i];

		mw_add(&lost.bytes, row->value);
		lost.count += row->sum.count_at[MW_AT_LOST];
		if (row->kind != MW_ROW_SITES)
			continue;
		lost.largest = lost.largest ? lost.largest : row;
		if (row->sum.reach.lost_root_bytes >
		    (lost.most_direct ? lost.most_direct->sum.reach.lost_root_bytes : 0))
			lost.most_direct = row;
	}
	return lost;
}

static char *text_of(const struct mw_evidence *evidence, const struct lost *lost)
{
	const struct mw_row *row = lost->largest;
	MW_FREED char *code = mw_evidence_code(evidence, row->sum.stack);
	MW_FREED char *part = row->value == lost->bytes
				      ? mw_strdup(lost->count == 1 ? "It was" : "They were")
				      : mw_format("%s of that was", mw_show_size(row->value).text);

	return mw_format("Nothing points to %s in %s block%s any more. %s allocated by %s%s.",
			 mw_show_size(lost->bytes).text, mw_show_count(lost->count).text,
			 mw_plural(lost->count), part, code,
			 row->sum.reach.lost_root_count ? "" : ", and hangs off other lost blocks");
}

static char *remedy_of(const struct mw_evidence *evidence, const struct lost *lost)
{
	static const char stacks[] = "Whole stacks: -f stacks --at lost.";

	if (lost->largest->sum.reach.lost_root_count || !lost->most_direct)
		return mw_format("Free each before its last pointer goes. %s", stacks);

	MW_FREED char *code = mw_evidence_code(evidence, lost->most_direct->sum.stack);

	return mw_format("Start with what is lost directly, most of all by %s. %s", code, stacks);
}

void mw_find_leak(const struct mw_evidence *evidence, mw_findings *findings)
{
	const struct mw_snapshot *snapshot = evidence->snapshot;
	struct mw_view view = mw_budget_view(evidence->options, MW_HEAP, MW_AT_LOST);

	/* An inspection has no stacks, and a finder of its own. */
	if (snapshot->totals[MW_HEAP].at[MW_AT_LOST] <= 0 || mw_is_inspection(snapshot) ||
	    is_unsure(evidence))
		return;
	view.by = MW_BY_DEFAULT;
	view.limit = SHOWN_ROWS;

	MW_SCOPED(mw_rows) rows =
		mw_rows_new_condensed(evidence->frames, snapshot, &view, ROW_COLUMNS);
	const struct lost lost = add_up(rows);

	if (!lost.largest)
		return;

	const struct mw_site *site = &lost.largest->sum;
	const bool has_pid = lost.largest->one_process && site->process < snapshot->process_count;

	MW_VEC_PUSH(findings, (struct mw_finding){
				      .kind = "leak",
				      .bytes = lost.bytes,
				      .text = text_of(evidence, &lost),
				      .remedy = remedy_of(evidence, &lost),
				      .stack = site->stack,
				      .pid = has_pid ? snapshot->processes[site->process].pid : 0,
				      .count = lost.count,
			      });
}

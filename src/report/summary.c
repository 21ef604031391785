/* The summary: one screen that says who holds the memory, and what to do next. */
#include "report/summary.h"

#include <string.h>

#include "report/budget.h"
#include "util/alloc.h"

#define MAIN_ROWS 8
#define SHARED_MAIN_ROWS 5 /* When other sections want the screen too. */
#define SIDE_ROWS 3
#define SMALL_DIVISOR 100 /* A row with less than this fraction is one of the others. */
#define FEWEST_CALLS 100  /* With fewer allocations, nobody cares who made most. */
#define FIGURE_COLUMNS 8
#define ROW_COLUMNS 17 /* What the figures of a row usually take. */
#define BLOCK_ROW_COLUMNS 26

static bool is_count(const struct mw_view *view)
{
	return view->rank == MW_RANK_COUNT || view->rank == MW_RANK_TEMPORARY;
}

/* What shares are shares of. */
static int64_t whole_of(const struct mw_snapshot *snapshot, const struct mw_view *view)
{
	const struct mw_total *total = &snapshot->totals[view->metric];

	if (is_count(view))
		return (int64_t)(view->rank == MW_RANK_COUNT ? total->count
							     : total->temporary_count);
	return total->at[view->at];
}

/* Some sites may have shrunk, so a share of growth is one of all that grew. */
static int64_t grown_in(const struct mw_report *report, const struct mw_view *view)
{
	struct mw_view all = *view;
	uint64_t sum = 0;

	all.limit = 0;

	MW_SCOPED(mw_rows) rows = mw_rows_new(report->frames, report->snapshot, &all);

	for (size_t i = 0; i < rows->count; i++)
		sum += (uint64_t)MW_MAX(rows->items[i].value, 0);
	return (int64_t)sum;
}

static struct mw_shown figure_of(const struct mw_view *view, const struct mw_row *row)
{
	if (is_count(view))
		return mw_show_count((uint64_t)row->value);
	return view->rank == MW_RANK_GROWTH ? mw_show_change(row->value) : mw_show_size(row->value);
}

/* The second figure of a row of blocks: how many they are, or how much they come to. */
static struct mw_shown aside_of(const struct mw_view *view, const struct mw_row *row)
{
	struct mw_shown shown = { 0 };

	if (mw_metric_has_blocks(view->metric) && !is_count(view))
		snprintf(shown.text, sizeof(shown.text), "%.28sx",
			 mw_show_count(row->sum.count_at[view->at]).text);
	return shown;
}

static struct mw_shown remark_of(const struct mw_rows *rows, const struct mw_row *row)
{
	const struct mw_view *view = &rows->view;
	struct mw_shown shown = { 0 };
	int64_t temporary = (int64_t)row->sum.temporary_count;

	if (view->rank == MW_RANK_COUNT && temporary > row->value / SMALL_DIVISOR)
		snprintf(shown.text, sizeof(shown.text), " (%.4s temporary)",
			 mw_show_share(temporary, row->value).text);
	if (view->by == MW_BY_PROCESS && view->at == MW_AT_PEAK &&
	    row->sum.process < rows->snapshot->process_count) {
		int64_t own = rows->snapshot->processes[row->sum.process]
				      .totals[view->metric]
				      .at[MW_AT_PEAK];

		if (own != row->value)
			snprintf(shown.text, sizeof(shown.text), ", own peak %.12s",
				 mw_show_size(own).text);
	}
	return shown;
}

static void write_rows(const struct mw_page *page, const struct mw_rows *rows, size_t count,
		       int64_t whole)
{
	size_t figure_width = FIGURE_COLUMNS;
	size_t aside_width = 0;

	for (size_t i = 0; i < count; i++) {
		size_t len = strlen(aside_of(&rows->view, &rows->items[i]).text);

		aside_width = MW_MAX(aside_width, len ? len + 1 : 0);
		len = strlen(figure_of(&rows->view, &rows->items[i]).text);
		figure_width = MW_MAX(figure_width, len);
	}
	for (size_t i = 0; i < count; i++) {
		const struct mw_row *row = &rows->items[i];
		MW_FREED char *figures = mw_format(
			"  %*s %4s%*s  ", (int)figure_width, figure_of(&rows->view, row).text,
			mw_show_share(row->value, whole).text, (int)aside_width,
			aside_of(&rows->view, row).text);
		struct mw_shown remark = remark_of(rows, row);
		size_t used = MW_MIN(strlen(figures) + strlen(remark.text), page->columns * 2 / 3);
		unsigned room = page->columns - (unsigned)used;
		MW_FREED char *title = mw_row_title(rows, row, room, page->utf8);

		mw_page_line(page, row->kind == MW_ROW_SITES ? MW_TONE_PLAIN : MW_TONE_FAINT,
			     "%s%s%s", figures, title, remark.text);
	}
}

static const char *grouping_words(const struct mw_view *view)
{
	static const char *const words[] = {
		[MW_BY_CALLER] = "caller", [MW_BY_MODULE] = "module", [MW_BY_PROCESS] = "process",
		[MW_BY_THREAD] = "thread", [MW_BY_SIZE] = "size",
	};

	if (view->by == MW_BY_FRAME)
		return view->by_pattern;
	if (view->by != MW_BY_DEFAULT && view->by != MW_BY_STACK)
		return words[view->by];
	if (view->metric == MW_TOUCHED)
		return "the code that touched it";
	return mw_metric_has_blocks(view->metric) ? "the code that allocated it"
						  : "the code that mapped it";
}

static char *heading_of(const struct mw_snapshot *snapshot, const struct mw_view *view)
{
	static const char *const nouns[MW_METRIC_COUNT] = {
		[MW_MAPPED] = "Mapped", [MW_WRITABLE] = "Writable", [MW_BRK] = "Brk",
		[MW_RSS] = "Resident",  [MW_TOUCHED] = "Touched",   [MW_HEAP] = "Heap",
		[MW_CUSTOM] = "Custom"
	};
	const struct mw_total *total = &snapshot->totals[view->metric];
	const char *moments[] = { "at the peak", snapshot->ended ? "at the end" : "now", "in all" };
	const char *estimate = total->estimate ? " (an estimate)" : "";
	const char *moment = moments[view->at];

	if (view->rank == MW_RANK_COUNT)
		return mw_format("Allocates most often%s", estimate);
	if (view->rank == MW_RANK_TEMPORARY)
		return mw_format("Temporary blocks, freed before the next allocation%s", estimate);
	if (view->rank == MW_RANK_GROWTH)
		return mw_format("%s of %s since the attach, by %s",
				 total->estimate ? "Estimated growth" : "Growth",
				 view->metric == MW_TOUCHED || view->metric == MW_RSS
					 ? "RSS"
					 : mw_metric_names[view->metric],
				 grouping_words(view));
	if (view->at == MW_AT_END && mw_metric_has_blocks(view->metric) && mw_has_exited(snapshot))
		moment = "never freed";
	return mw_format("%s %s (%s%s), by %s",
			 view->metric == MW_RSS && mw_is_tree(snapshot) ? "Sum of RSS"
									: nouns[view->metric],
			 moment, total->estimate ? "estimated " : "",
			 mw_show_size(total->at[view->at]).text, grouping_words(view));
}

/* A side section leaves out its folded rows, and is itself left out if it has no others. */
static void write_section(const struct mw_report *report, struct mw_view view, size_t limit,
			  bool side)
{
	int64_t whole = view.rank == MW_RANK_GROWTH ? grown_in(report, &view)
						    : whole_of(report->snapshot, &view);

	if (side || !report->options->has_limit) {
		bool chosen = view.by != MW_BY_DEFAULT && !side;

		view.limit = chosen ? 2 * MAIN_ROWS : limit;
		view.least = chosen ? 0 : MW_MAX(whole / SMALL_DIVISOR, 1);
	}

	unsigned room = report->page.columns -
			(mw_metric_has_blocks(view.metric) ? BLOCK_ROW_COLUMNS : ROW_COLUMNS);
	MW_SCOPED(mw_rows) rows =
		mw_rows_new_condensed(report->frames, report->snapshot, &view, room);
	MW_FREED char *heading = heading_of(report->snapshot, &view);
	size_t count = rows->count;

	while (side && is_count(&view) && count && rows->items[count - 1].kind != MW_ROW_SITES)
		count--;
	if (side && !count)
		return;
	fputc('\n', report->page.out);
	mw_page_wrap(&report->page, MW_TONE_HEADING, 2, "%s", heading);
	write_rows(&report->page, rows, count, whole);
	if (!count)
		mw_page_line(&report->page, MW_TONE_FAINT, "  none");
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

static void write_block_sections(const struct mw_report *report, struct mw_view view)
{
	const struct mw_total *total = &report->snapshot->totals[view.metric];

	if (view.at == MW_AT_PEAK) {
		view.at = MW_AT_END;
		write_section(report, view, SIDE_ROWS, true);
	}
	if (total->count < FEWEST_CALLS)
		return;
	view.at = MW_AT_TOTAL;
	view.rank = MW_RANK_COUNT;
	write_section(report, view, SIDE_ROWS, true);
	view.rank = MW_RANK_TEMPORARY;
	if (total->temporary_count >= total->count / SMALL_DIVISOR &&
	    hides_temporaries(report, view))
		write_section(report, view, SIDE_ROWS - 1, true);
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

static void write_sections(const struct mw_report *report, const struct mw_view *view)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	bool plain = !report->options->has_at && view->by == MW_BY_DEFAULT;
	bool growth = view->rank == MW_RANK_GROWTH;
	bool shared =
		mw_is_tree(snapshot) || (plain && (growth || mw_metric_has_blocks(view->metric)));

	if (plain && mw_metric_has_blocks(view->metric) && !has_stacks(report, view->metric))
		return;
	write_section(report, *view, shared ? SHARED_MAIN_ROWS : MAIN_ROWS, false);
	if (plain && mw_metric_has_blocks(view->metric))
		write_block_sections(report, *view);
	if (plain && growth && !mw_metric_has_blocks(view->metric) &&
	    snapshot->totals[MW_RSS].has[MW_AT_END]) {
		struct mw_view held = mw_view_of(snapshot, report->options, MW_RSS);

		held.at = MW_AT_END;
		write_section(report, held, SHARED_MAIN_ROWS, true);
	}
}

/* Returns whether any was exceeded. */
static bool write_budgets(const struct mw_report *report)
{
	bool exceeded = false;

	/* A budget that cannot be judged is reported by mw_report_judge. */
	mw_error_free(mw_budgets_judge(report, false, &exceeded));
	if (exceeded) {
		fputc('\n', report->page.out);
		mw_error_free(mw_budgets_judge(report, true, &exceeded));
	}
	return exceeded;
}

struct mw_error *mw_write_summary(const struct mw_report *report)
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
	if (view.metric == MW_PSS)
		view = mw_view_of(snapshot, &options, MW_RSS);
	if (snapshot->source == MW_SOURCE_ATTACH && !options.has_at &&
	    snapshot->totals[view.metric].has[MW_AT_END]) {
		view.at = MW_AT_END;
		view.rank = MW_RANK_GROWTH;
	}
	mw_summary_headline(report, &view);
	mw_summary_processes(report, &view);
	if (mw_view_has_sites(snapshot, view.metric))
		write_sections(report, &view);
	mw_write_probes(report, false);
	mw_write_warnings(report, false);
	if (!write_budgets(report) && mw_view_has_sites(snapshot, view.metric))
		mw_summary_advice(report, &view);
	return NULL;
}

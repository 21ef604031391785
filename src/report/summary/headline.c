#include "report/summary/headline.h"

#include <string.h>

#include "core/amount.h"
#include "query/budget.h"
#include "query/process_names.h"
#include "query/run.h"
#include "query/title.h"
#include "util/alloc.h"
#include "util/clock.h"

#define LABEL_COLUMNS 13
#define NOTABLE_DIVISOR 10
#define SPARK_COLUMNS 60
#define SPARK_FEWEST_POINTS 4
#define SPARK_SHORTEST_NS (50 * MW_MS)
#define SPARK_LEVELS 8
#define FEWEST_COMMAND_COLUMNS 20

static char *outcome_of(const struct mw_snapshot *snapshot)
{
	struct mw_shown time = mw_show_time(snapshot->time_ns);
	MW_FREED char *after =
		snapshot->has_clock ? mw_format(" after %s", time.text) : mw_strdup("");
	const char *signal = sigabbrev_np(snapshot->exit.signal);

	if (snapshot->source == MW_SOURCE_MERGED)
		return mw_format(": %zu files merged", snapshot->part_count);
	if (snapshot->exit.known && snapshot->exit.signal && signal)
		return mw_format(" was killed by SIG%s%s", signal, after);
	if (snapshot->exit.known && snapshot->exit.signal)
		return mw_format(" was killed by signal %d%s", snapshot->exit.signal, after);
	if (snapshot->exit.known)
		return mw_format(" exited %d%s", snapshot->exit.status, after);
	if (snapshot->source == MW_SOURCE_ATTACH)
		return mw_format(", watched for %s", time.text);
	if (snapshot->source == MW_SOURCE_RUN && !snapshot->ended)
		return mw_format(" was still running%s", after);
	return snapshot->has_clock ? mw_format(", %s", time.text) : mw_strdup("");
}

/* If `terse`, paths lose their folders. */
static char *subject_of(const struct mw_report *report, bool terse)
{
	static const char *const files[MW_SOURCE_COUNT] = {
		[MW_SOURCE_STRACE] = "strace log",
		[MW_SOURCE_CHATTYMALLOC] = "chattymalloc trace",
		[MW_SOURCE_MEMDUMP] = "memdump file",
	};
	const struct mw_snapshot *snapshot = report->snapshot;
	const struct mw_command *command = snapshot->command.count || !snapshot->process_count
						   ? &snapshot->command
						   : &snapshot->processes[0].command;
	struct mw_command rest = { command->count ? command->args + 1 : NULL,
				   command->count - !!command->count };
	MW_FREED char *arguments =
		(terse ? mw_command_terse_text : mw_command_text)(report->stacks, &rest);
	MW_FREED char *text = mw_format(
		"%s%s%s", command->count ? mw_command_program(report->stacks, command) : "",
		rest.count ? " " : "", arguments);
	const char *file = files[snapshot->source];

	if (file)
		return mw_format("%s%s%s", file, *text ? " of " : "", text);
	if (snapshot->source == MW_SOURCE_ATTACH && snapshot->process_count &&
	    snapshot->processes[0].pid)
		return mw_format("pid %d %s", snapshot->processes[0].pid, text);
	return mw_strdup(*text ? text : "the command");
}

static void write_title(const struct mw_report *report)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	const struct mw_layout *layout = &report->layout;
	const char *mode = mw_stacks_string(report->stacks, snapshot->mode);
	MW_FREED char *outcome = outcome_of(snapshot);
	MW_FREED char *how = mode && snapshot->source == MW_SOURCE_ATTACH
				     ? mw_format(" (%s mode)", mode)
				     : mw_strdup("");
	MW_FREED char *count =
		mw_is_tree(snapshot)
			? mw_format(", %s processes", mw_show_count(snapshot->process_count).text)
			: mw_strdup("");
	size_t used = strlen("memwatch: ") + strlen(outcome) + strlen(how) + strlen(count);
	size_t room = MW_MAX(layout->columns, used + FEWEST_COMMAND_COLUMNS) - used;
	MW_FREED char *whole = subject_of(report, false);
	MW_FREED char *subject = subject_of(report, mw_text_width(whole) > room);
	MW_FREED char *fitted = mw_text_fit(subject, room, layout->utf8);

	mw_layout_wrap(layout, MW_EMPHASIS_HEADING, 2, "memwatch: %s%s%s%s", fitted, outcome, how,
		       count);
}

static void write_largest_holder(const struct mw_report *report, const struct mw_view *main_view)
{
	struct mw_view view = { .metric = main_view->metric, .drop_own = true, .limit = 1 };
	MW_SCOPED(mw_rows) rows = mw_rows_new(report->frames, report->snapshot, &view);

	if (!rows->count || rows->items[0].value <= 0)
		return;

	MW_FREED char *lead =
		mw_format("  The largest holder had %s: ", mw_show_size(rows->items[0].value).text);
	MW_FREED char *title =
		mw_row_title(rows, &rows->items[0], report->layout.columns - (unsigned)strlen(lead),
			     report->layout.utf8);

	mw_layout_line(&report->layout, MW_EMPHASIS_ALARM, "%s%s", lead, title);
}

static void write_oom_kills(const struct mw_report *report, const struct mw_view *view)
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
		write_largest_holder(report, view);
}

static void write_sparkline(const struct mw_report *report, enum mw_metric metric)
{
	static const char *const levels[2][SPARK_LEVELS] = {
		{ "_", "_", ".", "-", "=", "+", "*", "#" },
		{ "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	};
	const struct mw_layout *layout = &report->layout;
	const int64_t *bytes = report->snapshot->timeline.bytes[metric];
	size_t points = report->snapshot->timeline.point_count;
	size_t width = MW_MIN(points, MW_MIN(SPARK_COLUMNS, layout->columns - LABEL_COLUMNS));
	int64_t top = 0;

	for (size_t i = 0; bytes && i < points; i++)
		top = MW_MAX(top, bytes[i]);
	if (points < SPARK_FEWEST_POINTS || !top ||
	    (report->snapshot->has_clock && report->snapshot->time_ns < SPARK_SHORTEST_NS))
		return;
	fprintf(layout->out, "%*s", LABEL_COLUMNS, "");
	for (size_t column = 0; column < width; column++) {
		int64_t most = 0;

		for (size_t i = column * points / width; i < (column + 1) * points / width; i++)
			most = MW_MAX(most, bytes[i]);

		size_t level = (size_t)((double)most / (double)top * SPARK_LEVELS);

		fputs(levels[layout->utf8][MW_MIN(level, SPARK_LEVELS - 1)], layout->out);
	}
	fputc('\n', layout->out);
}

/* "342 MiB at 9.1 s" */
static char *peak_words(const struct mw_snapshot *snapshot, enum mw_metric metric)
{
	const struct mw_total *total = &snapshot->totals[metric];

	return mw_format("%s%s at %s%s", total->estimate && metric != MW_PSS ? "about " : "",
			 mw_show_size(total->at[MW_AT_PEAK]).text,
			 snapshot->has_clock ? "" : "event ",
			 snapshot->has_clock ? mw_show_time(total->peak_ns).text
					     : mw_show_count(total->peak_ns).text);
}

/* "; mapped 498 MiB", or nothing if it was not measured. */
static struct mw_shown aside(const struct mw_snapshot *snapshot, enum mw_metric metric,
			     const char *name)
{
	struct mw_shown shown = { 0 };

	if (snapshot->totals[metric].has[MW_AT_PEAK])
		snprintf(shown.text, sizeof(shown.text), "; %s %.12s", name,
			 mw_show_size(snapshot->totals[metric].at[MW_AT_PEAK]).text);
	return shown;
}

#define TOTAL_LINE(report, label, format, ...)                                                     \
	mw_layout_wrap(&(report)->layout, MW_EMPHASIS_PLAIN, LABEL_COLUMNS, "%-*s" format,         \
		       LABEL_COLUMNS, label, __VA_ARGS__)

static void write_resident(const struct mw_report *report)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	bool tree = mw_is_tree(snapshot);
	enum mw_metric metric = tree && snapshot->totals[MW_PSS].has[MW_AT_PEAK] ? MW_PSS : MW_RSS;
	MW_FREED char *peak = peak_words(snapshot, metric);
	struct mw_shown mapped = aside(snapshot, MW_MAPPED, "mapped");

	if (metric == MW_PSS)
		TOTAL_LINE(report, "Peak memory", "%s  (PSS of the whole tree, sampled%s)", peak,
			   mapped.text);
	else if (tree)
		TOTAL_LINE(report, "Peak memory",
			   "%s  (sum of RSS, which counts shared pages repeatedly%s)", peak,
			   mapped.text);
	else
		TOTAL_LINE(report, "Peak memory", "%s  (resident, RSS%s)", peak, mapped.text);
	write_sparkline(report, metric);
	if (metric == MW_PSS)
		TOTAL_LINE(report, "Sum of RSS", "%s, counting shared pages repeatedly",
			   mw_show_size(snapshot->totals[MW_RSS].at[MW_AT_PEAK]).text);
	else if (report->options->has_metric && report->options->metric == MW_PSS)
		TOTAL_LINE(report, "Peak PSS", "%s  (shared pages divided; sampled)",
			   mw_show_size(snapshot->totals[MW_PSS].at[MW_AT_PEAK]).text);
}

static void write_mapped(const struct mw_report *report)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	MW_FREED char *peak = peak_words(snapshot, MW_MAPPED);

	TOTAL_LINE(report, "Peak mapped", "%s  (address space%s%s)", peak,
		   aside(snapshot, MW_WRITABLE, "writable").text,
		   aside(snapshot, MW_BRK, "brk").text);
	write_sparkline(report, MW_MAPPED);
}

static void write_growth(const struct mw_report *report)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	int64_t start = snapshot->start_bytes[MW_RSS];
	int64_t end = snapshot->totals[MW_RSS].at[MW_AT_END];
	double growth = (double)end - (double)start;
	double seconds = MW_MAX((double)snapshot->time_ns / MW_SECOND, 1.0);
	MW_FREED char *rate =
		growth > 0 && snapshot->time_ns >= MW_SECOND
			? mw_format(", %s/s", mw_show_size((int64_t)(growth / seconds)).text)
			: mw_strdup("");

	TOTAL_LINE(report, "Growth", "%s of RSS since the attach (%s to %s)%s",
		   mw_show_change((int64_t)growth).text, mw_show_size(start).text,
		   mw_show_size(end).text, rate);
}

/* Whether all that was left at the end is the runtime's. */
static bool all_excused(const struct mw_report *report, enum mw_metric metric)
{
	return report->snapshot->totals[metric].at[MW_AT_END] > 0 &&
	       !report->options->suppressions &&
	       !mw_budget_value(report->frames, report->snapshot, report->options, metric,
				MW_AT_END);
}

static void write_blocks(const struct mw_report *report, enum mw_metric metric, bool sparkline)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	const struct mw_total *total = &snapshot->totals[metric];
	const char *label = mw_metrics[metric].title;
	struct mw_shown share =
		mw_show_share((int64_t)total->temporary_count, (int64_t)total->count);

	if (total->has[MW_AT_PEAK]) {
		MW_FREED char *peak = peak_words(snapshot, metric);
		bool unseen = total->estimate && !total->at[MW_AT_END];
		const char *remark = "";

		if (total->estimate)
			remark = " (estimates)";
		else if (all_excused(report, metric))
			remark = ", none of it yours";
		else if (total->at[MW_AT_END] > total->at[MW_AT_PEAK])
			remark = ", over all processes";

		TOTAL_LINE(report, label, "peak %s; %s %s%s", peak,
			   unseen ? "too little to see" : mw_show_size(total->at[MW_AT_END]).text,
			   mw_has_exited(snapshot) ? "never freed" : "held at the end", remark);
		if (sparkline)
			write_sparkline(report, metric);
		label = "";
	}
	TOTAL_LINE(report, label, "%s%s allocation%s, %s in all%s%s%s%s",
		   total->estimate ? "about " : "", mw_show_count(total->count).text,
		   mw_plural(total->count), mw_show_size(total->at[MW_AT_TOTAL]).text,
		   *share.text ? "; " : "", share.text, *share.text ? " temporary" : "",
		   *label ? "; releases are not seen" : "");
}

/* What a process's malloc had resident at the tree's peak of RSS. */
static int64_t resident_in_malloc(const struct mw_report *report, size_t process)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < report->snapshot->site_count; i++) {
		const struct mw_site *site = &report->snapshot->sites[i];

		if (site->metric == MW_RSS && site->process == process &&
		    mw_frames_user_part(report->frames, site->stack).via == MW_VIA_MALLOC)
			mw_add(&bytes, site->at[MW_AT_PEAK]);
	}
	return bytes;
}

static int64_t heap_peak_of(const struct mw_snapshot *snapshot, size_t process)
{
	return snapshot->processes[process].totals[MW_HEAP].at[MW_AT_PEAK];
}

/*
 * Heap in use beside resident memory shows what the allocator keeps back. That is told of the
 * largest heap alone: a sum would count again the pages that a child inherits, but not its blocks.
 */
static void write_kept_back(const struct mw_report *report)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	size_t largest = 0;

	for (size_t i = 1; i < snapshot->process_count; i++)
		if (heap_peak_of(snapshot, i) > heap_peak_of(snapshot, largest))
			largest = i;

	int64_t resident = resident_in_malloc(report, largest);

	if (resident <= 0 || largest >= snapshot->process_count ||
	    snapshot->source == MW_SOURCE_ATTACH || snapshot->filtered)
		return;

	int64_t in_use = MW_MAX(heap_peak_of(snapshot, largest), 0);
	MW_FREED char *whose = mw_is_tree(snapshot)
				       ? mw_format("pid %d: ", snapshot->processes[largest].pid)
				       : mw_strdup("");

	if (resident > in_use)
		TOTAL_LINE(report, "", "%smalloc held %s resident, %s %s", whose,
			   mw_show_size(resident).text, mw_show_size(resident - in_use).text,
			   *whose ? "more than it used" : "more than was ever in use");
	else
		TOTAL_LINE(report, "", "%smalloc held %s resident at the peak of RSS", whose,
			   mw_show_size(resident).text);
}

static void write_own_share(const struct mw_report *report)
{
	int64_t peak = report->snapshot->totals[MW_RSS].at[MW_AT_PEAK];
	int64_t own = mw_minus(peak, mw_budget_value(report->frames, report->snapshot,
						     report->options, MW_RSS, MW_AT_PEAK));

	if (own > peak / NOTABLE_DIVISOR)
		TOTAL_LINE(report, "", "%s of the RSS is memwatch's own agent",
			   mw_show_size(own).text);
}

void mw_summary_headline(const struct mw_report *report, const struct mw_view *view)
{
	const struct mw_snapshot *snapshot = report->snapshot;
	bool resident = snapshot->totals[MW_RSS].has[MW_AT_PEAK];
	bool mapped = snapshot->totals[MW_MAPPED].has[MW_AT_PEAK];

	write_title(report);
	write_oom_kills(report, view);
	fputc('\n', report->layout.out);
	if (resident)
		write_resident(report);
	else if (mapped)
		write_mapped(report);
	if (resident)
		write_own_share(report);
	if (snapshot->source == MW_SOURCE_ATTACH && snapshot->totals[MW_RSS].has[MW_AT_END])
		write_growth(report);
	if (snapshot->totals[MW_HEAP].has[MW_AT_TOTAL])
		write_blocks(report, MW_HEAP, !resident && !mapped);
	if (snapshot->totals[MW_HEAP].has[MW_AT_PEAK] && view->metric == MW_HEAP)
		write_kept_back(report);
	if (snapshot->totals[MW_CUSTOM].has[MW_AT_TOTAL])
		write_blocks(report, MW_CUSTOM, false);
	if (snapshot->filtered)
		TOTAL_LINE(report, "Filtered", "%s",
			   snapshot->site_count ? "these figures count only what the filter kept"
						: "the filter matched nothing");
}

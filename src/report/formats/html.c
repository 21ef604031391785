#include "report/formats/html.h"

#include <inttypes.h>
#include <string.h>

#include "query/process_names.h"
#include "query/series.h"
#include "query/title.h"
#include "report/formats/curves.h"
#include "report/formats/markup.h"
#include "report/formats/stream.h"
#include "report/formats/timeline.h"
#include "report/formats/trie.h"
#include "util/text.h"

#define TITLE_COLUMNS 200
#define SLOT_START "{{"
#define SLOT_END "}}"

struct page {
	struct mw_profile *profile;
	const struct mw_snapshot *snapshot;
	FILE *out;
	struct mw_trie paths; /* Labelled with locations. A stack is the number of its last node. */
};

static uint32_t keep_path(struct page *page)
{
	const mw_path *path = &page->profile->path;
	uint32_t node = mw_trie_root(&page->paths, 0);

	for (size_t step = path->count; step--;)
		node = mw_trie_child(&page->paths, node, path->items[step], 0);
	return node;
}

static uint32_t keep_stack(struct page *page, mw_stack_id stack)
{
	mw_profile_trace_stack(page->profile, stack, false);
	return keep_path(page);
}

static json_t *figure(bool measured, int64_t value)
{
	return measured ? json_integer(value) : json_null();
}

static json_t *moments(const struct mw_total *total, const int64_t *bytes)
{
	json_t *list = json_array();

	for (int at = 0; at < MW_MOMENT_COUNT; at++)
		mw_json_push(list, figure(total->has[at], bytes[at]));
	return list;
}

/* For the flame graph: [stack, peak, end, total]. */
static void write_sites(struct page *page, enum mw_metric metric)
{
	struct mw_view view = mw_view_listing(page->profile->report.snapshot,
					      page->profile->report.options, metric);
	size_t written = 0;

	view.by = MW_BY_STACK;

	MW_SCOPED(mw_rows) rows = mw_profile_rows(page->profile, &view);

	for (const struct mw_row *row = rows->items; row < rows->items + rows->count; row++) {
		if (mw_row_is_blank(row))
			continue;
		mw_profile_trace(page->profile, rows, row, false);
		fprintf(page->out, "%s[%" PRIu32, written++ ? ",\n" : "", keep_path(page));
		for (int at = 0; at < MW_MOMENT_COUNT; at++)
			fprintf(page->out, ",%" PRId64, row->sum.at[at]);
		fputc(']', page->out);
	}
}

static json_t *describe_row(struct page *page, const struct mw_rows *rows, const struct mw_row *row)
{
	const struct mw_site *sum = &row->sum;
	const struct mw_total *total = &page->snapshot->totals[sum->metric];
	bool blocks = mw_metric_has_blocks(sum->metric);
	bool grew = page->snapshot->source == MW_SOURCE_ATTACH && total->has[MW_AT_END];
	MW_FREED char *title = mw_row_title(rows, row, TITLE_COLUMNS, true);

	return json_pack(
		"{ss so so* so* so* si sb}", "title", title, "at", moments(total, sum->at),
		"growth", grew ? json_integer(sum->at[MW_AT_END] - sum->start_bytes) : NULL,
		"count", total->count ? mw_json_count(sum->count_at[MW_AT_TOTAL]) : NULL,
		"temporary",
		blocks && total->has[MW_AT_END] ? mw_json_count(sum->temporary_count) : NULL,
		"stack", (int)keep_stack(page, sum->stack), "oneStack", row->one_stack);
}

static void write_rows(struct page *page, enum mw_metric metric)
{
	struct mw_view view = mw_view_of(page->snapshot, page->profile->report.options, metric);
	size_t written = 0;

	view.fold_leftovers = false;

	MW_SCOPED(mw_rows) rows = mw_profile_rows(page->profile, &view);

	for (size_t i = 0; i < rows->count; i++)
		if (!mw_row_is_blank(&rows->items[i]))
			mw_stream_item(page->out, written++,
				       describe_row(page, rows, &rows->items[i]));
}

static bool is_shown(const struct page *page, enum mw_metric metric)
{
	return mw_view_has_sites(page->snapshot, metric) ||
	       mw_metric_has_history(page->snapshot, metric);
}

static void write_metric(struct page *page, enum mw_metric metric)
{
	const struct mw_total *total = &page->snapshot->totals[metric];
	const struct mw_timeline *timeline = &page->snapshot->timeline;

	fprintf(page->out, "{\"name\":\"%s\",\"estimate\":%s,\"at\":", mw_metric_names[metric],
		total->estimate ? "true" : "false");
	mw_stream_value(page->out, moments(total, total->at));
	fputs(",\"history\":[", page->out);
	for (size_t i = 0;
	     mw_metric_has_history(page->snapshot, metric) && i < timeline->point_count; i++)
		fprintf(page->out, "%s%" PRId64, i ? "," : "", timeline->bytes[metric][i]);
	fputs("],\n\"sites\":[", page->out);
	write_sites(page, metric);
	fputs("],\n\"rows\":[", page->out);
	write_rows(page, metric);
	fputs("]}", page->out);
}

static void write_metrics(struct page *page)
{
	size_t written = 0;

	for (int metric = MW_METRIC_COUNT - 1; metric >= 0; metric--) {
		if (is_shown(page, metric)) {
			fputs(written++ ? ",\n" : "", page->out);
			write_metric(page, metric);
		}
	}
}

static void write_processes(struct page *page)
{
	const struct mw_stacks *stacks = page->profile->report.stacks;

	for (size_t i = 0; i < page->snapshot->process_count; i++) {
		const struct mw_process *process = &page->snapshot->processes[i];
		MW_FREED char *command = mw_command_text(stacks, &process->command);
		json_t *totals = json_object();

		for (int metric = 0; metric < MW_METRIC_COUNT; metric++)
			if (is_shown(page, metric))
				mw_json_set(totals, mw_metric_names[metric],
					    moments(&process->totals[metric],
						    process->totals[metric].at));
		mw_stream_item(page->out, i,
			       json_pack("{si so so so}", "pid", (int)process->pid, "host",
					 mw_stream_text(mw_part_host(stacks, page->snapshot,
								     process->part)),
					 "command", mw_stream_text(command), "totals", totals));
	}
}

static void write_warnings(struct page *page)
{
	const struct mw_stacks *stacks = page->profile->report.stacks;

	for (size_t i = 0; i < page->snapshot->warning_count; i++) {
		const struct mw_warning *warning = &page->snapshot->warnings[i];

		mw_stream_item(page->out, i,
			       json_pack("{so so so si}", "kind",
					 mw_stream_text(mw_stacks_string(stacks, warning->kind)),
					 "text",
					 mw_stream_text(mw_stacks_string(stacks, warning->text)),
					 "count", mw_json_count(warning->count), "stack",
					 (int)keep_stack(page, warning->stack)));
	}
}

/* Two numbers a node: its parent and its location. */
static void write_nodes(struct page *page)
{
	for (size_t i = 0; i < page->paths.nodes.count; i++)
		fprintf(page->out, "%s%" PRIu32 ",%" PRIu32, i ? "," : "",
			page->paths.nodes.items[i].parent, page->paths.nodes.items[i].label);
}

/* [function, line, inlined] */
static void write_locations(struct page *page)
{
	for (size_t i = 0; i < page->profile->locations.count; i++) {
		const struct mw_source_location *location = &page->profile->locations.items[i];

		fprintf(page->out, "%s[%" PRIu32 ",%" PRIu32 ",%d]", i ? "," : "",
			location->function, location->line, location->inlined);
	}
}

static void write_functions(struct page *page)
{
	const struct mw_profile *profile = page->profile;

	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct mw_profile_function *function = &profile->functions.items[i];
		MW_FREED char *brief = mw_function_brief(function);

		mw_stream_item(page->out, i,
			       json_pack("{ss so ss? so ss}", "name", function->name, "brief",
					 mw_stream_text(brief), "file", function->file, "module",
					 mw_stream_text(mw_stacks_string(profile->report.stacks,
									 function->module)),
					 "colour", mw_function_colour(profile, function).text));
	}
}

static json_t *describe_run(const struct page *page)
{
	const struct mw_snapshot *snapshot = page->snapshot;
	MW_FREED char *subject = mw_profile_subject(page->profile);

	return json_pack(
		"{ss ss so so so sb sb sf sf ss si}", "subject", subject, "source",
		mw_source_names[snapshot->source], "host",
		mw_stream_text(mw_stacks_string(page->profile->report.stacks, snapshot->host)),
		"status", figure(snapshot->exit.known, snapshot->exit.status), "signal",
		figure(snapshot->exit.known, snapshot->exit.signal), "filtered", snapshot->filtered,
		"hasClock", snapshot->has_clock, "timeNs", (double)snapshot->time_ns, "stepNs",
		(double)snapshot->timeline.step_ns, "metric",
		mw_metric_names[page->profile->view.metric], "moment", (int)page->profile->view.at);
}

static void write_data(struct page *page)
{
	/* Each list may add to those after it. */
	static const struct {
		const char *key;
		void (*write)(struct page *page);
	} lists[] = { { "metrics", write_metrics },   { "processes", write_processes },
		      { "warnings", write_warnings }, { "nodes", write_nodes },
		      { "places", write_locations },  { "functions", write_functions } };

	fputs("{\"run\":", page->out);
	mw_stream_value(page->out, describe_run(page));
	for (size_t i = 0; i < MW_COUNT(lists); i++) {
		fprintf(page->out, ",\n\"%s\":[", lists[i].key);
		lists[i].write(page);
		fputc(']', page->out);
	}
	fputc('}', page->out);
}

static void fill_slot(struct page *page, const char *slot)
{
	if (mw_text_starts(slot, "style")) {
		fputs(mw_picture_css, page->out);
		fputs(mw_page_css, page->out);
	} else if (mw_text_starts(slot, "timelines")) {
		for (int metric = 0; metric < MW_METRIC_COUNT; metric++)
			if (mw_metric_has_history(page->snapshot, metric))
				mw_timeline_draw(page->profile, metric);
	} else if (mw_text_starts(slot, "data")) {
		write_data(page);
	} else {
		fputs(mw_page_js, page->out);
	}
}

void mw_export_html(struct mw_profile *profile)
{
	struct page page = {
		profile, profile->report.snapshot, profile->report.layout.out, { { 0 }, { 0 } }
	};
	const char *rest = mw_page_html;

	for (const char *slot = NULL; (slot = strstr(rest, SLOT_START));) {
		fwrite(rest, 1, (size_t)(slot - rest), page.out);
		fill_slot(&page, slot + strlen(SLOT_START));
		rest = strstr(slot, SLOT_END) + strlen(SLOT_END);
	}
	fputs(rest, page.out);
	mw_trie_release(&page.paths);
}

#include "report/formats/json.h"

#include "query/process_names.h"
#include "query/run.h"
#include "query/title.h"
#include "report/budget.h"
#include "report/jsonout.h"
#include "report/summary/advice.h"
#include "util/alloc.h"
#include "util/clock.h"

static json_t *string_json(const struct mw_report *report, mw_string_id id)
{
	return mw_json_text(mw_stacks_string(report->stacks, id));
}

static json_t *seconds_json(const struct mw_snapshot *snapshot, uint64_t time_ns)
{
	return snapshot->has_clock ? json_real((double)time_ns / MW_SECOND) : json_null();
}

static json_t *exit_json(const struct mw_exit *exit)
{
	json_t *object = json_object();

	mw_json_set(object, "status", exit->signal ? json_null() : json_integer(exit->status));
	mw_json_set(object, "signal", exit->signal ? json_integer(exit->signal) : json_null());
	return object;
}

/* Empty if the metric was not measured. */
static json_t *moments_json(const struct mw_total *total, const int64_t *bytes)
{
	json_t *object = json_object();

	for (size_t at = 0; at < MW_MOMENT_COUNT; at++)
		if (total->has[at])
			mw_json_set(object, mw_moment_names[at], json_integer(bytes[at]));
	return object;
}

static void add_tree_figures(json_t *object, const struct mw_snapshot *snapshot,
			     enum mw_metric metric)
{
	const struct mw_total *total = &snapshot->totals[metric];

	if (total->has[MW_AT_PEAK])
		mw_json_set(object, "peak_seconds", seconds_json(snapshot, total->peak_ns));
	if (total->has[MW_AT_PEAK] && !snapshot->has_clock)
		mw_json_set(object, "peak_event", mw_json_count(total->peak_ns));
	mw_json_set(object, "estimate", json_boolean(total->estimate));
	if (metric == MW_RSS)
		mw_json_set(object, "counts_shared_repeatedly", json_boolean(mw_is_tree(snapshot)));
	if (snapshot->source == MW_SOURCE_ATTACH && total->has[MW_AT_END])
		mw_json_set(object, "start", json_integer(snapshot->start_bytes[metric]));
	if (mw_metric_has_blocks(metric) && total->has[MW_AT_END])
		mw_json_set(object, "temporary", mw_json_count(total->temporary_count));
}

static int64_t peak_without_brk(const struct mw_snapshot *snapshot,
				const struct mw_process *process, enum mw_metric metric)
{
	if (metric == MW_MAPPED)
		return process ? process->mmap_peak_bytes : snapshot->mmap_peak_bytes;
	return process ? process->writable_mmap_peak_bytes : snapshot->writable_mmap_peak_bytes;
}

/* Those of a process, or with NULL of the tree. */
static json_t *totals_json(const struct mw_snapshot *snapshot, const struct mw_process *process)
{
	json_t *totals = json_object();

	for (enum mw_metric metric = 0; metric < MW_METRIC_COUNT; metric++) {
		const struct mw_total *total =
			&(process ? process->totals : snapshot->totals)[metric];
		json_t *object = moments_json(total, total->at);

		if (!json_object_size(object)) {
			json_decref(object);
			continue;
		}
		if (!process)
			add_tree_figures(object, snapshot, metric);
		else if (total->has[MW_AT_PEAK])
			mw_json_set(object, "at_tree_peak", json_integer(total->at_tree_peak));
		if (total->has[MW_AT_PEAK] && (metric == MW_MAPPED || metric == MW_WRITABLE))
			mw_json_set(object, "peak_without_brk",
				    json_integer(peak_without_brk(snapshot, process, metric)));
		if (mw_metric_has_blocks(metric))
			mw_json_set(object, "count", mw_json_count(total->count));
		mw_json_set(totals, mw_metric_names[metric], object);
	}
	return totals;
}

static void add_identity(json_t *object, const struct mw_report *report,
			 const struct mw_process *process)
{
	mw_json_set(object, "pid", process->pid ? json_integer(process->pid) : json_null());
	mw_json_set(object, "host",
		    mw_json_text(mw_part_host(report->stacks, report->snapshot, process->part)));
	if (report->snapshot->part_count > 1)
		mw_json_set(object, "part", json_integer(process->part + 1));
}

static void write_processes(const struct mw_report *report, struct mw_jsonout *json)
{
	mw_jsonout_list_begin(json, "processes");
	for (size_t i = 0; i < report->snapshot->process_count; i++) {
		const struct mw_process *process = &report->snapshot->processes[i];
		json_t *object = json_object();

		add_identity(object, report, process);
		mw_json_set(object, "parent",
			    process->parent ? json_integer(process->parent) : json_null());
		mw_json_set(object, "command", mw_json_command(report->stacks, &process->command));
		if (process->exit.known)
			mw_json_set(object, "exit", exit_json(&process->exit));
		mw_json_set(object, "totals", totals_json(report->snapshot, process));
		mw_jsonout_item(json, object);
	}
	mw_jsonout_list_end(json);
}

static void add_group(json_t *object, const struct mw_report *report, const struct mw_rows *rows,
		      const struct mw_row *row)
{
	MW_FREED char *key = mw_row_key_text(rows, row);
	enum mw_grouping by = row->kind == MW_ROW_SITES ? rows->view.by : MW_BY_DEFAULT;

	mw_json_set(object, "key", mw_json_text(key));
	if ((by == MW_BY_PROCESS || by == MW_BY_THREAD) &&
	    row->sum.process < report->snapshot->process_count)
		add_identity(object, report, &report->snapshot->processes[row->sum.process]);
	if (by == MW_BY_THREAD && row->sum.tid)
		mw_json_set(object, "tid", json_integer(row->sum.tid));
}

static json_t *site_json(const struct mw_report *report, const struct mw_rows *rows,
			 const struct mw_row *row)
{
	const struct mw_site *sum = &row->sum;
	const struct mw_total *total = &report->snapshot->totals[sum->metric];
	json_t *object = json_object();

	mw_json_set(object, "metric", json_string(mw_metric_names[sum->metric]));
	if (report->options->by != MW_BY_DEFAULT)
		add_group(object, report, rows, row);
	if (json_object_update_new(object, moments_json(total, sum->at)))
		mw_alloc_fail();
	if (report->snapshot->source == MW_SOURCE_ATTACH && total->has[MW_AT_END])
		mw_json_set(object, "start", json_integer(sum->start_bytes));
	mw_json_set(object, "count", mw_json_count(sum->count_at[MW_AT_TOTAL]));
	mw_json_set(object, "min_size", mw_json_count(sum->min_size_bytes));
	mw_json_set(object, "max_size", mw_json_count(sum->max_size_bytes));
	if (mw_metric_has_blocks(sum->metric) && total->has[MW_AT_END]) {
		mw_json_set(object, "peak_count", mw_json_count(sum->count_at[MW_AT_PEAK]));
		mw_json_set(object, "end_count", mw_json_count(sum->count_at[MW_AT_END]));
		mw_json_set(object, "temporary", mw_json_count(sum->temporary_count));
	}
	mw_json_set(object, "first", mw_json_count(row->first_site));

	if (row->kind != MW_ROW_SITES)
		mw_json_set(object, "folded", mw_json_count(row->group_count));
	return object;
}

static void write_site(const struct mw_report *report, struct mw_jsonout *json,
		       const struct mw_rows *rows, const struct mw_row *row)
{
	json_t *object = site_json(report, rows, row);
	mw_string_id text =
		row->one_stack ? mw_stacks_get(report->stacks, row->sum.stack)->text : 0;

	if (text)
		mw_json_set(object, "text", string_json(report, text));
	mw_jsonout_site(json, object, rows, row);
}

static void write_sites_of(const struct mw_report *report, struct mw_jsonout *json,
			   enum mw_metric metric)
{
	if (!mw_view_has_sites(report->snapshot, metric))
		return;

	struct mw_view view = mw_view_listing(report->snapshot, report->options, metric);
	MW_SCOPED(mw_rows) rows = mw_rows_new(report->frames, report->snapshot, &view);

	for (size_t i = 0; i < rows->count; i++)
		if (!mw_row_is_blank(&rows->items[i]))
			write_site(report, json, rows, &rows->items[i]);
}

static void write_sites(const struct mw_report *report, struct mw_jsonout *json,
			enum mw_metric first)
{
	mw_jsonout_list_begin(json, "sites");
	write_sites_of(report, json, first);
	for (enum mw_metric metric = 0; metric < MW_METRIC_COUNT; metric++)
		if (metric != first)
			write_sites_of(report, json, metric);
	mw_jsonout_list_end(json);
}

static void write_budgets(const struct mw_report *report, struct mw_jsonout *json)
{
	mw_jsonout_list_begin(json, "budgets");
	for (size_t i = 0; i < report->options->budget_count; i++)
		if (!report->options->budgets[i].growth)
			mw_jsonout_item(json, mw_budget_json(report, &report->options->budgets[i]));
	mw_jsonout_list_end(json);
}

/* No source warns of a stripped file, since only the ranking shows whether it matters. */
static void write_lack_of_names(const struct mw_report *report, struct mw_jsonout *json,
				const struct mw_view *view)
{
	MW_FREED char *advice = mw_advice_on_names(report, view);

	if (!advice)
		return;

	json_t *object = json_object();

	mw_json_set(object, "kind", json_string(mw_warning_kinds[MW_WARN_NO_SYMBOLS].name));
	mw_json_set(object, "text", mw_json_text(advice));
	mw_json_set(object, "count", json_integer(1));
	mw_jsonout_item(json, object);
}

static void write_warnings(const struct mw_report *report, struct mw_jsonout *json,
			   const struct mw_view *view)
{
	mw_jsonout_list_begin(json, "warnings");
	write_lack_of_names(report, json, view);
	for (size_t i = 0; i < report->snapshot->warning_count; i++) {
		const struct mw_warning *warning = &report->snapshot->warnings[i];
		json_t *object = mw_json_warning(report->stacks, warning);

		if (warning->stack)
			mw_jsonout_item_with_stack(json, object, mw_frames_names(report->frames),
						   warning->stack);
		else
			mw_jsonout_item(json, object);
	}
	mw_jsonout_list_end(json);
}

static json_t *histogram_json(const struct mw_histogram *histogram)
{
	json_t *object = json_object();
	json_t *bins = json_array();

	for (size_t i = 0; i < histogram->bin_count; i++) {
		json_t *bin = json_array();

		/* A probed value may be a negative number. */
		mw_json_push(bin, json_integer((json_int_t)histogram->bins[i].value));
		mw_json_push(bin, mw_json_count(histogram->bins[i].count));
		mw_json_push(bins, bin);
	}
	mw_json_set(object, "bins", bins);
	mw_json_set(object, "rounded", json_boolean(histogram->rounded));
	return object;
}

static json_t *calls_json(const struct mw_call_stats *calls)
{
	json_t *object = json_object();
	json_t *functions = json_object();

	for (size_t op = 0; op < MW_OP_COUNT; op++)
		if (calls->op_counts[op] && op != MW_OP_NONE)
			mw_json_set(functions, mw_op_names[op],
				    mw_json_count(calls->op_counts[op]));
	mw_json_set(object, "functions", functions);
	mw_json_set(object, "sizes", histogram_json(&calls->sizes));
	mw_json_set(object, "realloc_old", histogram_json(&calls->realloc_old));
	mw_json_set(object, "realloc_new", histogram_json(&calls->realloc_new));
	return object;
}

static void write_calls(const struct mw_snapshot *snapshot, struct mw_jsonout *json)
{
	json_t *object = json_object();

	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
		if (snapshot->calls[metric].sizes.bin_count)
			mw_json_set(object, mw_metric_names[metric],
				    calls_json(&snapshot->calls[metric]));
	if (json_object_size(object))
		mw_jsonout_member(json, "calls", object);
	else
		json_decref(object);
}

static void write_probes(const struct mw_report *report, struct mw_jsonout *json)
{
	if (!report->snapshot->probe_count)
		return;
	mw_jsonout_list_begin(json, "probes");
	for (size_t i = 0; i < report->snapshot->probe_count; i++) {
		const struct mw_probe_stats *probe = &report->snapshot->probes[i];
		json_t *object = json_object();
		json_t *values = json_array();

		for (size_t v = 0; v < probe->value_count; v++) {
			json_t *value = histogram_json(&probe->values[v].histogram);

			mw_json_set(value, "name", string_json(report, probe->values[v].name));
			mw_json_push(values, value);
		}
		mw_json_set(object, "function", string_json(report, probe->function));
		mw_json_set(object, "count", mw_json_count(probe->count));
		mw_json_set(object, "values", values);
		mw_jsonout_item(json, object);
	}
	mw_jsonout_list_end(json);
}

static void write_parts(const struct mw_report *report, struct mw_jsonout *json)
{
	if (report->snapshot->part_count <= 1)
		return;
	mw_jsonout_list_begin(json, "parts");
	for (size_t i = 0; i < report->snapshot->part_count; i++) {
		const struct mw_part *part = &report->snapshot->parts[i];
		json_t *object = json_object();

		mw_json_set(object, "part", mw_json_count(i + 1));
		mw_json_set(object, "source", json_string(mw_source_names[part->source]));
		mw_json_set(object, "host", string_json(report, part->host));
		mw_jsonout_item(json, object);
	}
	mw_jsonout_list_end(json);
}

static void write_run(const struct mw_report *report, struct mw_jsonout *json)
{
	const struct mw_snapshot *snapshot = report->snapshot;

	mw_jsonout_member(json, "source", json_string(mw_source_names[snapshot->source]));
	mw_jsonout_member(json, "host", string_json(report, snapshot->host));
	mw_jsonout_member(json, "command", mw_json_command(report->stacks, &snapshot->command));
	if (snapshot->exit.known)
		mw_jsonout_member(json, "exit", exit_json(&snapshot->exit));
	mw_jsonout_member(json, "seconds", seconds_json(snapshot, snapshot->time_ns));
	mw_jsonout_member(json, "complete", json_boolean(snapshot->ended));
	if (snapshot->mode)
		mw_jsonout_member(json, "mode", string_json(report, snapshot->mode));
	if (snapshot->filtered)
		mw_jsonout_member(json, "filtered", json_true());
}

struct mw_error *mw_write_json(const struct mw_report *report)
{
	struct mw_view view;

	/* All that was measured is written, so a choice that cannot be met only loses its order. */
	mw_error_free(mw_view_choose(&view, report->snapshot, report->options));

	struct mw_jsonout json = mw_jsonout_begin(report->layout.out);

	write_run(report, &json);
	mw_jsonout_member(&json, "totals", totals_json(report->snapshot, NULL));
	write_parts(report, &json);
	write_processes(report, &json);
	write_sites(report, &json, view.metric);
	write_calls(report->snapshot, &json);
	write_probes(report, &json);
	write_budgets(report, &json);
	write_warnings(report, &json, &view);
	mw_jsonout_end(&json);
	return NULL;
}

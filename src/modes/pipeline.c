#include "modes/pipeline.h"

#include <string.h>

#include "query/window.h"
#include "report/formats/table.h"
#include "ui/dashboard.h"

void mw_verdict_add(struct mw_verdict *verdict, struct mw_error *error)
{
	if (!error)
		return;
	mw_error_report(error, stderr);
	verdict->failed = true;
}

static bool is_live(const struct mw_options *options)
{
	return options->mode == MW_MODE_RUN || options->mode == MW_MODE_ATTACH ||
	       options->mode == MW_MODE_INSPECT;
}

static bool keep_site(void *context, mw_stack_id stack, mw_string_id detail)
{
	struct mw_pipeline *pipeline = context;
	const struct mw_options *options = pipeline->options;
	const char *space = mw_stacks_string(pipeline->feed.stacks, detail);

	if (options->space && (!space || strcmp(space, options->space) != 0))
		return false;
	return !options->filter || mw_names_contain(pipeline->names, stack, options->filter);
}

static void take_for_all(struct mw_sink *sink, const struct mw_event *event)
{
	const struct mw_pipeline *pipeline = (const struct mw_pipeline *)sink;

	for (size_t i = 0; i < pipeline->sink_count; i++)
		mw_sink_put(pipeline->sinks[i], event);
}

static void connect_stages(struct mw_pipeline *pipeline)
{
	pipeline->sink_count = 0;
	pipeline->sinks[pipeline->sink_count++] = mw_core_sink(pipeline->core);
	if (pipeline->log) {
		mw_log_follow(pipeline->log, pipeline->core);
		pipeline->sinks[pipeline->sink_count++] = mw_log_sink(pipeline->log);
	}
	if (pipeline->recorder)
		pipeline->sinks[pipeline->sink_count++] = mw_recorder_sink(pipeline->recorder);
	if (pipeline->listener)
		pipeline->sinks[pipeline->sink_count++] = pipeline->listener;
	mw_blocks_send_to(pipeline->blocks,
			  pipeline->sink_count > 1 ? &pipeline->fork : pipeline->sinks[0]);
}

struct mw_time_range mw_pipeline_live_window(const struct mw_pipeline *pipeline)
{
	const struct mw_options *options = pipeline->options;

	return (struct mw_time_range){ options->from.time_ns, .to_ns = options->to.text
									       ? options->to.time_ns
									       : MW_NO_END };
}

static void start_core(struct mw_pipeline *pipeline, bool dashboard)
{
	const struct mw_options *options = pipeline->options;
	struct mw_core_options core = { .keep_context = pipeline };

	mw_report_needs(&options->report, &core);
	if (dashboard)
		mw_dashboard_needs(&core);
	if (options->filter || options->space)
		core.keep = keep_site;
	pipeline->core = mw_core_new(pipeline->feed.stacks, &core);
	if (is_live(options) && mw_options_have_window(options))
		mw_window_set(pipeline->core, mw_pipeline_live_window(pipeline), true);
	pipeline->feed.core = pipeline->core;
	pipeline->feed.now_ns = 0;
	mw_blocks_free(pipeline->blocks);
	pipeline->blocks = mw_blocks_new(pipeline->feed.stacks, &options->blocks,
					 mw_core_sink(pipeline->core));
	pipeline->feed.sink = mw_blocks_sink(pipeline->blocks);
	if (pipeline->redactor)
		pipeline->feed.sink = mw_redactor_sink(pipeline->redactor, pipeline->feed.sink);
	connect_stages(pipeline);
}

struct mw_pipeline *mw_pipeline_new(const struct mw_options *options, bool dashboard)
{
	struct mw_pipeline *pipeline = mw_alloc(1, sizeof(*pipeline));

	pipeline->fork.take = take_for_all;
	pipeline->options = options;
	pipeline->feed.stacks = mw_stacks_new();
	if (options->report.redact)
		pipeline->redactor = mw_redactor_new(pipeline->feed.stacks);
	if (is_live(options))
		pipeline->modules = mw_modules_new(&pipeline->feed, options->heap.depth);
	if (pipeline->modules && !options->no_script_frames && options->mode != MW_MODE_INSPECT)
		mw_modules_read_scripts(pipeline->modules);
	pipeline->names =
		mw_names_new(pipeline->feed.stacks, pipeline->modules ? mw_modules_resolve : NULL,
			     pipeline->modules);
	start_core(pipeline, dashboard);
	return pipeline;
}

void mw_pipeline_listen(struct mw_pipeline *pipeline, struct mw_sink *listener)
{
	pipeline->listener = listener;
	connect_stages(pipeline);
}

void mw_pipeline_rewind(struct mw_pipeline *pipeline)
{
	mw_core_free(pipeline->core);
	start_core(pipeline, true);
}

void mw_pipeline_free(struct mw_pipeline *pipeline)
{
	struct mw_verdict verdict = { 0 };

	if (!pipeline)
		return;
	mw_pipeline_close_streams(pipeline, &verdict);
	mw_output_free(pipeline->output);
	mw_output_free(pipeline->log_output);
	mw_output_free(pipeline->record_output);
	mw_blocks_free(pipeline->blocks);
	mw_core_free(pipeline->core);
	mw_redactor_free(pipeline->redactor);
	mw_names_free(pipeline->names);
	if (pipeline->modules)
		mw_modules_free(pipeline->modules);
	mw_stacks_free(pipeline->feed.stacks);
	free(pipeline);
}

static struct mw_error *check_collisions(const struct mw_pipeline *pipeline)
{
	const struct mw_options *options = pipeline->options;
	const struct mw_output *outputs[] = { pipeline->output, pipeline->log_output,
					      pipeline->record_output };

	for (size_t i = 0; i < MW_COUNT(outputs); i++) {
		if (mw_output_collides(outputs[i], outputs[(i + 1) % MW_COUNT(outputs)]))
			return mw_error_new(0, "give -o, --log and --record a file each",
					    "%s is named for two outputs",
					    mw_output_path(outputs[i]));
		for (size_t j = 0;
		     (!is_live(options) || options->core_file) && j < options->operands.count; j++)
			if (mw_output_is_file(outputs[i], options->operands.items[j]))
				return mw_error_new(0, "write to another file",
						    "%s is both read and written",
						    mw_output_path(outputs[i]));
	}
	return NULL;
}

struct mw_error *mw_pipeline_check_outputs(struct mw_pipeline *pipeline, pid_t pid)
{
	const struct mw_options *options = pipeline->options;
	const char *standard = options->mode == MW_MODE_RUN ? "/dev/stderr" : "/dev/stdout";
	struct mw_error *error = mw_output_open(options->output ? options->output : standard, pid,
						&pipeline->output);

	if (!error && options->log)
		error = mw_output_open(options->log, pid, &pipeline->log_output);
	if (!error && options->record)
		error = mw_output_open(options->record, pid, &pipeline->record_output);
	if (!error && options->watch.keep_bytes && !mw_output_place(pipeline->record_output))
		error = mw_error_new(
			0,
			"record to a regular file with one name, in a folder that you can write to",
			"--keep cannot drop a part of %s", mw_output_path(pipeline->record_output));
	return error ? error : check_collisions(pipeline);
}

static struct mw_error *open_recorder(struct mw_pipeline *pipeline, int fd)
{
	const struct mw_options *options = pipeline->options;
	const struct mw_resolved_path *place = mw_output_place(pipeline->record_output);
	struct mw_recorder_options recording = { .path = mw_output_path(pipeline->record_output),
						 .addresses = options->record_addresses,
						 .live = is_live(options),
						 .only_used = options->report.redact };

	if (place)
		recording.keep = (struct mw_keep_options){ options->watch.keep_bytes, place->folder,
							   place->name };
	return mw_recorder_open(fd, pipeline->names, &recording, &pipeline->recorder);
}

struct mw_error *mw_pipeline_open_streams(struct mw_pipeline *pipeline)
{
	const struct mw_options *options = pipeline->options;
	struct mw_error *error = NULL;
	int fd = -1;

	if (pipeline->log_output && !(error = mw_output_stream(pipeline->log_output, &fd)))
		error = mw_log_new(fd, mw_output_path(pipeline->log_output), pipeline->names,
				   is_live(options), &pipeline->log);
	if (!error && pipeline->record_output &&
	    !(error = mw_output_stream(pipeline->record_output, &fd)))
		error = open_recorder(pipeline, fd);
	connect_stages(pipeline);
	return error;
}

void mw_pipeline_close_streams(struct mw_pipeline *pipeline, struct mw_verdict *verdict)
{
	pipeline->sink_count = 1;
	if (pipeline->log)
		mw_verdict_add(verdict, mw_log_close(pipeline->log));
	if (pipeline->recorder)
		mw_verdict_add(verdict, mw_recorder_close(pipeline->recorder));
	pipeline->log = NULL;
	pipeline->recorder = NULL;
}

struct writing {
	struct mw_pipeline *pipeline;
	const struct mw_snapshot *snapshot;
};

struct mw_error *mw_pipeline_write_report(struct mw_pipeline *pipeline, FILE *out,
					  const struct mw_snapshot *snapshot,
					  struct mw_report_options report)
{
	mw_output_describe(pipeline->output, &report);
	return mw_report_write(out, snapshot, pipeline->names, &report);
}

static struct mw_error *write_report(FILE *out, void *context)
{
	const struct writing *writing = context;

	return mw_pipeline_write_report(writing->pipeline, out, writing->snapshot,
					writing->pipeline->options->report);
}

FILE *mw_pipeline_budget_stream(const struct mw_pipeline *pipeline)
{
	const struct mw_options *options = pipeline->options;

	if (options->output)
		return stderr;
	/* A command's report is on stderr too, where words after it would spoil the format. */
	return options->report.format == MW_FORMAT_TEXT || options->mode == MW_MODE_RUN ? NULL
											: stderr;
}

void mw_pipeline_conclude(struct mw_pipeline *pipeline, const struct mw_snapshot *snapshot,
			  struct mw_verdict *verdict)
{
	mw_pipeline_close_streams(pipeline, verdict);
	if (snapshot->window.awaited_ns) {
		mw_verdict_add(verdict, mw_window_check(snapshot));
		return;
	}
	mw_verdict_add(verdict, mw_output_write(pipeline->output, write_report,
						&(struct writing){ pipeline, snapshot }));
	mw_verdict_add(verdict, mw_report_judge(mw_pipeline_budget_stream(pipeline), snapshot,
						pipeline->names, &pipeline->options->report,
						&verdict->over_budget));
}

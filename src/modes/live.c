#include "modes/live.h"

#include <signal.h>

#include "heap/leaks.h"
#include "heap/slack.h"
#include "measure/cgroup.h"
#include "measure/footprint/footprint.h"
#include "measure/limits.h"
#include "measure/memfiles.h"
#include "measure/oom.h"
#include "measure/rss.h"
#include "measure/threads.h"
#include "measure/touched.h"
#include "modes/modes.h"
#include "report/formats/table.h"
#include "target/cgroup.h"
#include "target/cgroup_search.h"
#include "target/proc.h"
#include "util/clock.h"
#include "util/thread.h"

#define PRELOAD_AFTER_NS (150 * MW_MS)
#define ROOMY_BYTES (INT64_C(8) << 30)

/* One that uses another's figures comes after it. */
static void add_measurers(struct mw_tracer *tracer, const char *cgroup_folder)
{
	const struct mw_measurer *rss = mw_tracer_add_measurer(tracer, mw_rss_new());
	struct mw_measurer *memfiles = mw_tracer_add_measurer(tracer, mw_memfiles_new());

	mw_tracer_add_measurer(tracer, mw_footprint_new(rss, memfiles));
	mw_tracer_add_measurer(tracer, mw_limits_new());

	const struct mw_measurer *cgroup =
		mw_tracer_add_measurer(tracer, mw_cgroup_measurer_new(cgroup_folder));

	mw_tracer_add_measurer(tracer, mw_oom_new(cgroup));
	mw_tracer_add_measurer(tracer, mw_threads_new());
}

struct mw_error *mw_live_select(struct mw_options *options, struct mw_selection *selection)
{
	struct mw_error *error = mw_selection_make(&options->selectors,
						   options->trace.pace != MW_PACE_LIGHT, selection);
	const char *folder = selection->cgroup_folder;

	options->trace.cgroup_folder = folder && mw_cgroup_charges_memory(folder) ? folder : NULL;
	options->trace.waits_for_cgroup = options->duration_ns != 0;
	return error;
}

struct mw_error *mw_live_open(struct mw_live *live, const struct mw_options *options, pid_t pid,
			      bool dashboard, const int wake_fds[2])
{
	struct mw_pipeline *pipeline = mw_pipeline_new(options, dashboard);

	live->options = options;
	live->pipeline = pipeline;
	live->dashboard_options.report = dashboard ? &options->report : NULL;
	live->setup = (struct mw_trace_setup){ &options->trace, &pipeline->feed, pipeline->modules,
					       .wake_fds = { wake_fds[0], wake_fds[1] } };
	if (options->heap.malloc || options->heap.specs)
		MW_VEC_PUSH(&live->setup.observers,
			    mw_heap_observer_new(&pipeline->feed, &options->heap));
	if (options->heap.leaks)
		MW_VEC_PUSH(&live->setup.observers,
			    mw_leaks_observer_new(&pipeline->feed, &options->heap, pipeline->blocks,
						  live->setup.observers.items[0]));
	if (options->heap.malloc)
		MW_VEC_PUSH(&live->setup.observers,
			    mw_slack_observer_new(&pipeline->feed, pipeline->blocks,
						  live->setup.observers.items[0]));
	if (options->touched == MW_YES)
		MW_VEC_PUSH(&live->setup.observers, mw_touched_new(&pipeline->feed));

	struct mw_error *error = mw_pipeline_check_outputs(pipeline, pid);

	if (!error)
		error = mw_tracer_new(&live->setup, &live->tracer);
	if (error)
		return error;
	add_measurers(live->tracer, options->trace.cgroup_folder);
	live->source = mw_tracer_source(live->tracer);
	return NULL;
}

struct mw_error *mw_live_show(struct mw_live *live)
{
	if (!live->dashboard_options.report)
		return NULL;
	return mw_dashboard_open(live->pipeline->names, &live->dashboard_options, &live->dashboard);
}

void mw_live_hide(struct mw_live *live)
{
	if (live->dashboard)
		mw_dashboard_close(live->dashboard);
	live->dashboard = NULL;
}

static void *write_snapshot(void *context)
{
	struct mw_live *live = context;
	struct mw_error *error = mw_pipeline_write(live->pipeline, live->writer_snapshot);

	if (error)
		mw_error_report(error, stderr);
	mw_snapshot_free(live->writer_snapshot);
	live->writer_busy = false;
	return NULL;
}

static void *preload_names(void *context)
{
	struct mw_live *live = context;
	MW_FCLOSED FILE *nowhere = fopen("/dev/null", "we");

	if (nowhere)
		mw_error_free(mw_report_write(nowhere, live->writer_snapshot, live->pipeline->names,
					      &live->options->report));
	mw_snapshot_free(live->writer_snapshot);
	live->writer_busy = false;
	return NULL;
}

static bool has_memory_to_spare(void)
{
	MW_FREED char *membership = mw_proc_read(getpid(), "cgroup", NULL);
	MW_CGROUP_CLEARED cgroup = mw_cgroup_find(membership);
	int64_t limit_bytes = cgroup.folder ? mw_cgroup_find_limit(&cgroup) : 0;

	return !limit_bytes || limit_bytes >= ROOMY_BYTES;
}

/*
 * Most of what a short, sampled run costs is the debug information that its summary opens. A
 * summary that nobody reads opens it while the target runs, unless that memory could be missed.
 * doc/benchmarks.md has what this saves.
 */
static bool wants_preload(struct mw_live *live)
{
	if (live->preloaded || live->pipeline->feed.now_ns < PRELOAD_AFTER_NS)
		return false;
	live->preloaded = true;
	return live->options->heap.sample_bytes && live->options->report.format == MW_FORMAT_TEXT &&
	       has_memory_to_spare();
}

static void join_writer(struct mw_live *live)
{
	if (live->writer_started)
		pthread_join(live->writer, NULL);
	live->writer_started = false;
}

static void start_writer(struct mw_live *live, void *(*write)(void *))
{
	join_writer(live);
	mw_tracer_refresh(live->tracer, true);
	live->writer_snapshot = mw_core_snapshot(live->pipeline->core, false);
	live->writer_busy = true;

	struct mw_error *error = mw_thread_start(&live->writer, write, live);

	live->writer_started = !error;
	if (error) {
		mw_error_report(error, stderr);
		mw_snapshot_free(live->writer_snapshot);
		live->writer_busy = false;
	}
}

struct mw_ui_requests mw_live_serve_views(struct mw_live *live)
{
	struct mw_ui_requests requests = { 0 };

	if (live->report_wanted && !live->writer_busy) {
		live->report_wanted = false;
		start_writer(live, write_snapshot);
	} else if (!live->writer_busy && wants_preload(live)) {
		start_writer(live, preload_names);
	}
	if (live->dashboard)
		requests = mw_dashboard_requests(live->dashboard);
	if (requests.snapshot) {
		mw_tracer_refresh(live->tracer, false);
		mw_dashboard_post(live->dashboard,
				  mw_core_snapshot_after(live->pipeline->core, requests.shown));
	}
	return requests;
}

bool mw_live_take_signal(struct mw_live *live, int number)
{
	live->report_wanted |= number == SIGUSR2;
	if (number == SIGWINCH && live->dashboard)
		mw_dashboard_resized(live->dashboard);
	return number == SIGUSR2;
}

void mw_live_finish(struct mw_live *live)
{
	mw_tracer_finish(live->tracer);
	mw_live_hide(live);
	for (size_t i = 0; i < live->setup.observers.count; i++) {
		struct mw_observer *observer = live->setup.observers.items[i];

		if (observer->finish)
			MW_VEC_PUSH(&live->observer_errors, observer->finish(observer));
	}
}

void mw_live_conclude(struct mw_live *live)
{
	MW_SCOPED(mw_snapshot) snapshot = mw_core_snapshot(live->pipeline->core, false);

	join_writer(live);
	mw_pipeline_conclude(live->pipeline, snapshot, &live->verdict);
	for (size_t i = 0; i < live->observer_errors.count; i++)
		mw_verdict_add(&live->verdict, live->observer_errors.items[i]);
	MW_VEC_FREE(&live->observer_errors);
}

static void release_observers(struct mw_live *live)
{
	for (size_t i = 0; i < live->setup.observers.count; i++) {
		struct mw_observer *observer = live->setup.observers.items[i];

		if (observer->destroy)
			observer->destroy(observer);
	}
	MW_VEC_FREE(&live->setup.observers);
}

void mw_live_release_data(struct mw_live *live)
{
	release_observers(live);
	mw_pipeline_free(live->pipeline);
	live->pipeline = NULL;
}

void mw_live_close(struct mw_live *live)
{
	mw_live_hide(live);
	mw_source_free(live->source);
	mw_live_release_data(live);
}

int mw_live_status(const struct mw_live *live, int command_status)
{
	if (command_status)
		return command_status;
	if (live->verdict.failed)
		return MW_EXIT_FAILED;
	return live->verdict.over_budget ? MW_EXIT_OVER_BUDGET : 0;
}

#include "report/formats/perfetto.h"

#include "query/series.h"
#include "report/formats/curves.h"
#include "report/formats/stream.h"
#include "util/clock.h"

struct trace {
	FILE *out;
	const struct mw_snapshot *snapshot;
	int pid;
	size_t event_count;
};

/* Takes args. Where there is no clock, an event of the source takes a microsecond. */
static json_t *event_of(const struct trace *trace, const char *phase, const char *name,
			uint64_t time_ns, json_t *args)
{
	double time_us = (double)time_ns / (trace->snapshot->has_clock ? (double)MW_US : 1);

	return json_pack("{ss ss ss sf si si so}", "name", name, "cat", "memwatch", "ph", phase,
			 "ts", time_us, "pid", trace->pid, "tid", trace->pid, "args", args);
}

static void write_event(struct trace *trace, json_t *event)
{
	mw_stream_item(trace->out, trace->event_count++, event);
}

static void write_level(struct trace *trace, const char *name, uint64_t time_ns, int64_t bytes)
{
	write_event(trace, event_of(trace, "C", name, time_ns,
				    json_pack("{sI}", "bytes", (json_int_t)bytes)));
}

/* Each track is a counter of its own: one with several values would be drawn as their sum. */
static void write_track(struct trace *trace, const char *name, const int64_t *bytes)
{
	const struct mw_timeline *timeline = &trace->snapshot->timeline;

	for (size_t i = 0; i < timeline->point_count; i++)
		if (!i || bytes[i] != bytes[i - 1])
			write_level(trace, name, i * timeline->step_ns, bytes[i]);
	write_level(trace, name, trace->snapshot->time_ns, bytes[timeline->point_count - 1]);
}

static void write_metric(struct trace *trace, enum mw_metric metric)
{
	const struct mw_total *total = &trace->snapshot->totals[metric];
	MW_FREED char *name =
		mw_format("%s%s", mw_metric_names[metric], total->estimate ? " (an estimate)" : "");
	MW_FREED char *peak = mw_format("peak of %s", name);

	write_track(trace, name, trace->snapshot->timeline.bytes[metric]);
	write_event(trace, event_of(trace, "i", peak, total->peak_ns,
				    json_pack("{sI}", "bytes", (json_int_t)total->at[MW_AT_PEAK])));
}

void mw_export_perfetto(struct mw_profile *profile)
{
	const struct mw_snapshot *snapshot = profile->report.snapshot;
	struct trace trace = { profile->report.layout.out, snapshot,
			       snapshot->process_count ? MW_MAX(snapshot->processes[0].pid, 1) : 1,
			       0 };
	MW_FREED char *subject = mw_profile_subject(profile);

	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", trace.out);
	write_event(&trace,
		    event_of(&trace, "M", "process_name", 0, json_pack("{ss}", "name", subject)));
	for (enum mw_metric metric = 0; metric < MW_METRIC_COUNT; metric++)
		if (mw_metric_has_history(snapshot, metric) &&
		    (!profile->report.options->has_metric || metric == profile->view.metric))
			write_metric(&trace, metric);

	struct mw_row_curves curves = mw_row_curves_of(profile, profile->view.metric);

	for (size_t i = 0; i < curves.count; i++) {
		MW_FREED char *name = mw_format("%s %zu: %s", mw_metric_names[profile->view.metric],
						i + 1, curves.items[i].title);

		write_track(&trace, name, curves.items[i].bytes);
	}
	mw_row_curves_release(&curves);
	fputs("]}\n", trace.out);
}

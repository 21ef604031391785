#include "modes/window.h"

#include <inttypes.h>

#include "core/window.h"
#include "query/window.h"
#include "record/replay.h"
#include "util/units.h"

struct reading {
	struct mw_sink sink; /* Stands before the pipeline until the first event. */
	struct mw_sink *next;
	struct mw_pipeline *pipeline;
	const char *name;
	struct mw_origin_time origin;
	struct mw_time_range range;
	struct mw_error *error;
};

/* The log, a new recording and the checks of addresses take every event. */
static bool needs_all_events(const struct mw_options *options)
{
	return options->log || options->record || options->blocks.false_sharing;
}

static char *moment_text(const struct reading *reading, uint64_t time_ns)
{
	const struct mw_origin_time *origin = &reading->origin;

	if (!origin->has_clock)
		return mw_format("event %" PRIu64, time_ns);
	if (!origin->wall_ns)
		return mw_strdup(mw_show_time(time_ns).text);

	MW_FREED char *wall = mw_wall_text(origin->wall_ns + time_ns, true);

	return mw_format("%s (%s)", mw_show_time(time_ns).text, wall);
}

/* A time of day is the first from earliest_ns on. *time_ns stays if no time was given. */
static struct mw_error *resolve(const struct reading *reading, const struct mw_time_value *value,
				uint64_t earliest_ns, uint64_t *time_ns)
{
	const struct mw_origin_time *origin = &reading->origin;

	if (value->form == MW_TIME_NOT_GIVEN)
		return NULL;
	if (!origin->has_clock && !mw_parse_count(value->text, time_ns))
		return mw_error_new(0, "give the number of an event, like --from 1000",
				    "%s has no times, so '%s' cannot be found in it", reading->name,
				    value->text);
	if (!origin->has_clock)
		return NULL;
	if (!mw_time_value_is_clock(value)) {
		*time_ns = value->time_ns;
		return NULL;
	}
	if (!origin->wall_ns)
		return mw_error_new(0, "give a time since its start, like 90s",
				    "%s does not tell the date, so '%s' cannot be found in it",
				    reading->name, value->text);

	uint64_t wall_ns = mw_time_value_wall_ns(value, origin->wall_ns + earliest_ns);

	*time_ns = wall_ns - MW_MIN(wall_ns, origin->wall_ns);
	return NULL;
}

static struct mw_error *refuse_empty(const struct reading *reading)
{
	const struct mw_options *options = reading->pipeline->options;
	MW_FREED char *start = moment_text(reading, reading->range.from_ns);

	if (reading->range.from_ns > reading->origin.first_ns)
		return mw_error_new(0, "give a later --to",
				    "the window is empty: it begins at %s, and --to is %s", start,
				    options->to.text);
	return mw_error_new(0, "give a later --to", "%s begins at %s, and --to is %s",
			    reading->name, start, options->to.text);
}

static struct mw_error *place(struct reading *reading)
{
	const struct mw_options *options = reading->pipeline->options;
	struct mw_time_range *range = &reading->range;
	uint64_t first_ns = reading->origin.first_ns;

	if (!mw_options_have_window(options) && !first_ns)
		return NULL;
	if (reading->origin.source == MW_SOURCE_INSPECT)
		return mw_error_new(0, "leave --from and --to out",
				    "%s is an inspection, which has no course of time",
				    reading->name);

	struct mw_error *error = resolve(reading, &options->from, first_ns, &range->from_ns);

	range->from_ns = MW_MAX(range->from_ns, first_ns);
	range->is_from_first = range->from_ns == first_ns;
	if (!error)
		error = resolve(reading, &options->to, range->from_ns, &range->to_ns);
	if (!error && range->to_ns <= range->from_ns)
		error = refuse_empty(reading);
	if (!error)
		mw_window_set(reading->pipeline->core, *range, options->log != NULL);
	return error;
}

static void take_first(struct mw_sink *sink, const struct mw_event *event)
{
	struct reading *reading = (struct reading *)sink;

	if (reading->pipeline->feed.sink == sink) {
		reading->pipeline->feed.sink = reading->next;
		reading->origin = mw_origin_time_of(event);
		reading->error = place(reading);
	}
	mw_sink_put(reading->next, event);
}

static struct mw_error *refuse_late(const struct reading *reading, uint64_t end_ns)
{
	MW_FREED char *first = moment_text(reading, reading->origin.first_ns);
	MW_FREED char *last = moment_text(reading, end_ns);
	MW_FREED char *wanted = moment_text(reading, reading->range.from_ns);

	return mw_error_new(0, "give a --from between the two",
			    "%s runs from %s to %s, and the window was to begin at %s",
			    reading->name, first, last, wanted);
}

static struct mw_error *prepare(struct reading *reading, struct mw_source *source)
{
	struct mw_pipeline *pipeline = reading->pipeline;

	if (!mw_replay_origin(source, &reading->origin)) {
		pipeline->feed.sink = &reading->sink;
		return NULL;
	}

	struct mw_error *error = place(reading);

	if (error || !reading->range.from_ns || needs_all_events(pipeline->options))
		return error;
	return mw_replay_seek(source, reading->range.from_ns);
}

struct mw_error *mw_window_read(struct mw_pipeline *pipeline, struct mw_source *source,
				const char *name, struct mw_snapshot **snapshot)
{
	struct reading reading = { .sink.take = take_first,
				   .next = pipeline->feed.sink,
				   .pipeline = pipeline,
				   .name = name,
				   .range.to_ns = MW_NO_END };
	bool reads_all = needs_all_events(pipeline->options);
	struct mw_error *error = prepare(&reading, source);

	while (!error && !reading.error && !source->done &&
	       (reads_all || !mw_window_has_passed(pipeline->core)))
		error = source->step(source, UINT64_MAX);
	pipeline->feed.sink = reading.next;
	if (reading.error) {
		mw_error_free(error);
		return reading.error;
	}
	if (error)
		return error;
	mw_window_finish(pipeline->core);
	*snapshot = mw_core_snapshot(pipeline->core, false);
	return (*snapshot)->window.awaited_ns ? refuse_late(&reading, (*snapshot)->time_ns) : NULL;
}

struct mw_error *mw_window_reopen(struct mw_pipeline *pipeline, struct mw_source *source,
				  const struct mw_snapshot *whole)
{
	const struct mw_window *window = &whole->window;
	uint64_t to_ns = window->ends_early ? window->from_ns + whole->time_ns : MW_NO_END;

	if (!window->is_set)
		return NULL;
	mw_window_set(pipeline->core, (struct mw_time_range){ window->from_ns, .to_ns = to_ns },
		      false);
	return window->from_ns ? mw_replay_seek(source, window->from_ns) : NULL;
}

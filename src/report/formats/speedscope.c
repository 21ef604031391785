#include "report/formats/speedscope.h"

#include "core/amount.h"
#include "util/json.h"

static void write_samples(struct mw_json *json, struct mw_profile *profile,
			  const struct mw_rows *rows)
{
	mw_json_tall_array(json, "samples");
	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i].value <= 0)
			continue;
		mw_profile_trace(profile, rows, &rows->items[i], false);
		mw_json_array(json, NULL);
		for (size_t step = profile->path.count; step--;)
			mw_json_integer(
				json, NULL,
				profile->locations.items[profile->path.items[step]].function);
		mw_json_end(json);
	}
	mw_json_end(json);
}

static void write_profile(struct mw_json *json, struct mw_profile *profile,
			  const struct mw_view *view)
{
	MW_SCOPED(mw_rows) rows = mw_profile_rows(profile, view);
	MW_FREED char *name = mw_profile_figure(profile, view);
	int64_t sum = 0;

	mw_json_object(json, NULL);
	mw_json_text(json, "type", "sampled");
	mw_json_text(json, "unit", "bytes");
	mw_json_text(json, "name", name);
	write_samples(json, profile, rows);
	mw_json_break(json);
	mw_json_array(json, "weights");
	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i].value > 0) {
			mw_json_integer(json, NULL, rows->items[i].value);
			sum = mw_plus(sum, rows->items[i].value);
		}
	}
	mw_json_end(json);
	mw_json_integer(json, "startValue", 0);
	mw_json_integer(json, "endValue", sum);
	mw_json_end(json);
}

/* After the chosen one, whatever else the options leave open. */
static void write_other_profiles(struct mw_json *json, struct mw_profile *profile,
				 enum mw_metric metric)
{
	struct mw_view view = profile->view;

	view.metric = metric;
	for (view.at = 0; view.at < MW_MOMENT_COUNT; view.at++) {
		bool chosen_moment = view.at == profile->view.at;

		if (!profile->report.snapshot->totals[metric].has[view.at] ||
		    (chosen_moment ? metric == profile->view.metric
				   : profile->report.options->has_at))
			continue;
		mw_json_break(json);
		write_profile(json, profile, &view);
	}
}

static void write_frames(struct mw_json *json, const struct mw_profile *profile)
{
	mw_json_object(json, "shared");
	mw_json_tall_array(json, "frames");
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct mw_profile_function *function = &profile->functions.items[i];

		mw_json_object(json, NULL);
		mw_json_text(json, "name", function->name);
		if (function->file)
			mw_json_text(json, "file", function->file);
		mw_json_end(json);
	}
	mw_json_end(json);
	mw_json_end(json);
}

void mw_export_speedscope(struct mw_profile *profile)
{
	struct mw_json json = { .out = profile->report.layout.out, .style = MW_JSON_COMPACT };
	MW_FREED char *subject = mw_profile_subject(profile);

	mw_json_object(&json, NULL);
	mw_json_text(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	mw_json_break(&json);
	mw_json_text(&json, "exporter", "memwatch " PACKAGE_VERSION);
	mw_json_integer(&json, "activeProfileIndex", 0);
	mw_json_text(&json, "name", subject);
	mw_json_break(&json);
	mw_json_array(&json, "profiles");
	write_profile(&json, profile, &profile->view);
	for (int metric = MW_METRIC_COUNT - 1; metric >= 0; metric--)
		if (mw_profile_wants(profile, metric))
			write_other_profiles(&json, profile, metric);
	mw_json_end(&json);
	mw_json_break(&json);
	write_frames(&json, profile);
	mw_json_end(&json);
	fputc('\n', json.out);
}

#include "report/formats/speedscope.h"

#include <inttypes.h>

#include "report/formats/stream.h"

static void write_samples(struct mw_profile *profile, const struct mw_rows *rows)
{
	FILE *out = profile->report.layout.out;
	size_t written = 0;

	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i].value <= 0)
			continue;
		mw_profile_trace(profile, rows, &rows->items[i], false);
		fputs(written++ ? ",\n[" : "\n[", out);
		for (size_t step = profile->path.count; step--;)
			fprintf(out, "%" PRIu32 "%s",
				profile->locations.items[profile->path.items[step]].function,
				step ? "," : "]");
	}
}

static void write_profile(struct mw_profile *profile, const struct mw_view *view)
{
	FILE *out = profile->report.layout.out;
	MW_SCOPED(mw_rows) rows = mw_profile_rows(profile, view);
	MW_FREED char *name = mw_profile_figure(profile, view);
	uint64_t sum = 0;

	fprintf(out, "{\"type\":\"sampled\",\"unit\":\"bytes\",\"name\":\"%s\",\"samples\":[",
		name);
	write_samples(profile, rows);
	fputs("],\n\"weights\":[", out);
	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i].value > 0) {
			fprintf(out, "%s%" PRId64, sum ? "," : "", rows->items[i].value);
			sum += (uint64_t)rows->items[i].value;
		}
	}
	fprintf(out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", sum);
}

/* After the chosen one, whatever else the options leave open. */
static void write_other_profiles(struct mw_profile *profile, enum mw_metric metric)
{
	struct mw_view view = profile->view;

	view.metric = metric;
	for (view.at = 0; view.at < MW_MOMENT_COUNT; view.at++) {
		bool chosen_moment = view.at == profile->view.at;

		if (!profile->report.snapshot->totals[metric].has[view.at] ||
		    (chosen_moment ? metric == profile->view.metric
				   : profile->report.options->has_at))
			continue;
		fputs(",\n", profile->report.layout.out);
		write_profile(profile, &view);
	}
}

static void write_frames(const struct mw_profile *profile)
{
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct mw_profile_function *function = &profile->functions.items[i];

		mw_stream_item(
			profile->report.layout.out, i,
			json_pack("{ss ss*}", "name", function->name, "file", function->file));
	}
}

void mw_export_speedscope(struct mw_profile *profile)
{
	FILE *out = profile->report.layout.out;
	MW_FREED char *subject = mw_profile_subject(profile);

	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\":\"memwatch " PACKAGE_VERSION "\",\"activeProfileIndex\":0,\"name\":",
	      out);
	mw_stream_value(out, mw_stream_text(subject));
	fputs(",\n\"profiles\":[", out);
	write_profile(profile, &profile->view);
	for (int metric = MW_METRIC_COUNT - 1; metric >= 0; metric--)
		if (mw_profile_wants(profile, metric))
			write_other_profiles(profile, metric);
	fputs("],\n\"shared\":{\"frames\":[", out);
	write_frames(profile);
	fputs("]}}\n", out);
}

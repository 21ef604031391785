#include "report/report.h"

#include <string.h>
#include <strings.h>

#include "report/budget.h"
#include "report/formats.h"
#include "util/alloc.h"
#include "util/text.h"

#define MOST_EXTENSIONS 3

/* What each format is called and needs. */
static const struct format {
	const char *name;
	const char *extensions[MOST_EXTENSIONS];
	bool series, histograms;
	bool only_sites; /* It has nothing to say of a metric without them. */
} formats[MW_FORMAT_COUNT] = {
	[MW_FORMAT_TEXT] = { "text", .extensions = { ".txt" } },
	[MW_FORMAT_JSON] = { "json", { ".json" }, .histograms = true },
	[MW_FORMAT_TSV] = { "tsv", { ".tsv" }, .only_sites = true },
	[MW_FORMAT_FOLDED] = { "folded", { ".folded" }, .only_sites = true },
	[MW_FORMAT_STACKS] = { "stacks", { ".stacks" }, .only_sites = true },
	[MW_FORMAT_BRIEF] = { .name = "brief" },
	[MW_FORMAT_HISTOGRAM] = { "histogram", { ".hist" }, .histograms = true },
	[MW_FORMAT_TIMELINE] = { "timeline", { ".timeline.svg" }, .series = true },
	[MW_FORMAT_FLAMEGRAPH] = { "flamegraph", { ".svg" }, .only_sites = true },
	[MW_FORMAT_HTML] = { "html", { ".html", ".htm" }, .series = true },
	[MW_FORMAT_PPROF] = { "pprof", { ".pprof", ".pb.gz", ".pprof.gz" }, .only_sites = true },
	[MW_FORMAT_MASSIF] = { "massif", { ".massif" }, .only_sites = true, .series = true },
	[MW_FORMAT_SPEEDSCOPE] = { "speedscope",
				   { ".speedscope.json", ".speedscope" },
				   .only_sites = true },
	[MW_FORMAT_PERFETTO] = { "perfetto",
				 { ".perfetto.json", ".trace.json", ".perfetto" },
				 .series = true },
};

struct mw_error *mw_format_parse(const char *name, enum mw_format *format)
{
	MW_FREED char *remedy = mw_strdup("the formats are");

	for (enum mw_format i = 0; i < MW_FORMAT_COUNT; i++) {
		MW_FREED char *before = remedy;

		remedy = mw_format("%s%s %s", before, i ? "," : "", formats[i].name);
		if (!strcmp(name, formats[i].name)) {
			*format = i;
			return NULL;
		}
	}
	return mw_error_new(0, remedy, "there is no format '%s'", name);
}

const char *mw_format_name(enum mw_format format)
{
	return formats[format].name;
}

bool mw_format_of_path(const char *path, enum mw_format *format)
{
	size_t path_len = strlen(path);
	size_t longest = 0;

	for (enum mw_format i = 0; i < MW_FORMAT_COUNT; i++) {
		for (size_t e = 0; e < MOST_EXTENSIONS && formats[i].extensions[e]; e++) {
			size_t len = strlen(formats[i].extensions[e]);

			if (len > longest && len <= path_len &&
			    !strcasecmp(path + path_len - len, formats[i].extensions[e])) {
				longest = len;
				*format = i;
			}
		}
	}
	return longest > 0;
}

void mw_report_needs(const struct mw_report_options *options, struct mw_core_options *core)
{
	core->by_thread |= options->by == MW_BY_THREAD;
	core->by_size |= options->by == MW_BY_SIZE;
	core->series |= formats[options->format].series;
	core->histograms |= formats[options->format].histograms;
}

struct mw_error *mw_report_check(const struct mw_report_options *options)
{
	const struct format *format = &formats[options->format];

	if (!options->has_metric || options->metric != MW_PSS || !format->only_sites)
		return NULL;
	return mw_error_new(0, "use --metric rss, or -f text or json",
			    "pss has totals only, and -f %s lists sites", format->name);
}

struct mw_report mw_report_of(FILE *out, const struct mw_snapshot *snapshot,
			      struct mw_frames *frames, const struct mw_report_options *options)
{
	return (struct mw_report){ .layout = mw_layout_of(out, options),
				   .snapshot = snapshot,
				   .options = options,
				   .frames = frames,
				   .stacks = mw_frames_stacks(frames) };
}

struct mw_view mw_report_listing(const struct mw_report *report, enum mw_metric metric)
{
	struct mw_view view = mw_view_of(report->snapshot, report->options, metric);

	view.by = view.by == MW_BY_DEFAULT ? MW_BY_STACK : view.by;
	view.fold_leftovers = false;
	return view;
}

struct mw_error *mw_report_listed_metric(const struct mw_report *report, enum mw_metric *metric)
{
	struct mw_view view;
	struct mw_error *error = mw_view_choose(&view, report->snapshot, report->options);

	*metric = view.metric;
	return error ? error : mw_report_check(report->options);
}

bool mw_row_is_blank(const struct mw_row *row)
{
	const struct mw_site *sum = &row->sum;

	return !sum->at[MW_AT_PEAK] && !sum->at[MW_AT_END] && !sum->at[MW_AT_TOTAL] &&
	       !sum->start_bytes && !sum->count_at[MW_AT_TOTAL];
}

struct mw_error *mw_report_judge(FILE *explain, const struct mw_snapshot *snapshot,
				 struct mw_names *names, const struct mw_report_options *options,
				 bool *exceeded)
{
	MW_SCOPED(mw_frames) frames = mw_frames_new(names);
	struct mw_report report = mw_report_of(explain, snapshot, frames, options);

	struct mw_error *error = mw_budgets_judge(&report, explain != NULL, exceeded);
	bool lenient = options->format == MW_FORMAT_TEXT || options->format == MW_FORMAT_JSON;
	struct mw_view view;

	if (error || !lenient || !(options->has_metric || options->has_at))
		return error;
	return mw_view_choose(&view, snapshot, options);
}

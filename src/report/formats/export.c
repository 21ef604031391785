/* The writer of each format: a report's, or one of this folder. */
#include "report/formats/export.h"

#include "report/formats/writers.h"

static const struct writer {
	struct mw_error *(*report)(const struct mw_report *report);
	mw_exporter *export;
} writers[MW_FORMAT_COUNT] = {
	[MW_FORMAT_TEXT] = { .report = mw_write_summary },
	[MW_FORMAT_JSON] = { .report = mw_write_json },
	[MW_FORMAT_TSV] = { .report = mw_write_tsv },
	[MW_FORMAT_FOLDED] = { .report = mw_write_folded },
	[MW_FORMAT_STACKS] = { .report = mw_write_stacks },
	[MW_FORMAT_BRIEF] = { .report = mw_write_brief },
	[MW_FORMAT_HISTOGRAM] = { .report = mw_write_histogram },
	[MW_FORMAT_TIMELINE] = { .export = mw_export_timeline },
	[MW_FORMAT_FLAMEGRAPH] = { .export = mw_export_flamegraph },
	[MW_FORMAT_HTML] = { .export = mw_export_html },
	[MW_FORMAT_PPROF] = { .export = mw_export_pprof },
	[MW_FORMAT_MASSIF] = { .export = mw_export_massif },
	[MW_FORMAT_SPEEDSCOPE] = { .export = mw_export_speedscope },
	[MW_FORMAT_PERFETTO] = { .export = mw_export_perfetto },
};

struct mw_error *mw_report_write(FILE *out, const struct mw_snapshot *snapshot,
				 struct mw_names *names, const struct mw_report_options *options)
{
	const struct writer *writer = &writers[options->format];
	MW_SCOPED(mw_frames) frames = mw_frames_new(names);
	struct mw_report report = mw_report_of(out, snapshot, frames, options);

	return writer->report ? writer->report(&report) : mw_profile_write(&report, writer->export);
}

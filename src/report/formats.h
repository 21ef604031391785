/* The writers behind mw_report_write. */
#ifndef MW_REPORT_FORMATS_H
#define MW_REPORT_FORMATS_H

#include "query/rows.h"
#include "report/layout.h"

/* One report in the making. */
struct mw_report {
	struct mw_layout layout;
	const struct mw_snapshot *snapshot;
	const struct mw_report_options *options;
	struct mw_frames *frames;
	const struct mw_stacks *stacks;
};

struct mw_report mw_report_of(FILE *out, const struct mw_snapshot *snapshot,
			      struct mw_frames *frames, const struct mw_report_options *options);

struct mw_error *mw_write_summary(const struct mw_report *report);
struct mw_error *mw_write_json(const struct mw_report *report);
struct mw_error *mw_write_tsv(const struct mw_report *report);
struct mw_error *mw_write_folded(const struct mw_report *report);
struct mw_error *mw_write_stacks(const struct mw_report *report);
struct mw_error *mw_write_brief(const struct mw_report *report);
struct mw_error *mw_write_histogram(const struct mw_report *report);

/* The view for a format that lists sites: stacks stay apart, and only the user's rules fold. */
struct mw_view mw_report_listing(const struct mw_report *report, enum mw_metric metric);

/* The metric that such a format shows. It is an error if that has no sites. */
struct mw_error *mw_report_listed_metric(const struct mw_report *report, enum mw_metric *metric);

/* Whether a row has nothing to tell at any moment. */
bool mw_row_is_blank(const struct mw_row *row);

/* A call a line, with file, line and module: at most `most` of them, or all if that is 0. */
void mw_write_calls(const struct mw_layout *layout, struct mw_stack_walk walk, unsigned indent,
		    size_t most);

#define MW_TSV_LOCATION_COLUMNS "function\tfile\tline\tmodule\tdetail\tstack"

/* Those columns of a row, each after a tab, and the end of the line. */
void mw_write_tsv_location(const struct mw_rows *rows, const struct mw_row *row, FILE *out);

/* Whether it only informs, and is no sign of trouble. */
bool mw_warning_is_note(const struct mw_stacks *stacks, const struct mw_warning *warning);

/*
 * The warnings, after an empty line if there are any. Unless `all`, only a few of each kind, and
 * not an OOM kill, which the summary puts first.
 */
void mw_write_warnings(const struct mw_report *report, bool all);

/* Text with its control characters escaped; NULL writes nothing. */
void mw_write_field(FILE *out, const char *text);

#endif

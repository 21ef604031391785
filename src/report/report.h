/* What the user asks of a report. report/formats/export.h writes it. */
#ifndef MW_REPORT_REPORT_H
#define MW_REPORT_REPORT_H

#include <stdio.h>

#include "core/core.h"
#include "core/names.h"
#include "util/error.h"

enum mw_format {
	MW_FORMAT_TEXT,
	MW_FORMAT_JSON,
	MW_FORMAT_TSV,
	MW_FORMAT_FOLDED,
	MW_FORMAT_STACKS,
	MW_FORMAT_BRIEF,
	MW_FORMAT_HISTOGRAM,
	MW_FORMAT_TIMELINE,
	MW_FORMAT_FLAMEGRAPH,
	MW_FORMAT_HTML,
	MW_FORMAT_PPROF,
	MW_FORMAT_MASSIF,
	MW_FORMAT_SPEEDSCOPE,
	MW_FORMAT_PERFETTO,
	MW_FORMAT_COUNT
};

enum mw_grouping {
	MW_BY_DEFAULT, /* By stack, but a view may merge the rows that it would show alike. */
	MW_BY_STACK,
	MW_BY_CALLER,
	MW_BY_MODULE,
	MW_BY_PROCESS,
	MW_BY_THREAD,
	MW_BY_SIZE,
	MW_BY_FRAME
};

struct mw_budget {
	enum mw_metric metric;
	enum mw_moment at;
	uint64_t limit_bytes;
	bool growth; /* --max-growth: the growth must pass both percent and limit_bytes. */
	double percent;
};

struct mw_suppressions;

struct mw_report_options {
	enum mw_format format;
	bool has_metric, has_at, has_limit;
	enum mw_metric metric;
	enum mw_moment at;
	size_t limit;
	enum mw_grouping by;
	const char *by_pattern;
	const struct mw_suppressions *suppressions; /* The user's, or NULL. */
	bool no_default_suppressions;
	const struct mw_budget *budgets;
	size_t budget_count;
	/* What the destination can show. columns is 0 when it is no terminal. */
	bool colour, utf8;
	unsigned columns;
};

/* The error lists the formats. */
struct mw_error *mw_format_parse(const char *name, enum mw_format *format);

const char *mw_format_name(enum mw_format format);

/* False if the path's extension names no format. */
bool mw_format_of_path(const char *path, enum mw_format *format);

/* Adds the `leak:PATTERN` lines of a file to *suppressions, which may be NULL at first. */
struct mw_error *mw_suppressions_read(struct mw_suppressions **suppressions, const char *path);
void mw_suppressions_free(struct mw_suppressions *suppressions);

/* An error if no run could give this report. */
struct mw_error *mw_report_check(const struct mw_report_options *options);

/* Turns on what the core must keep for this report. */
void mw_report_needs(const struct mw_report_options *options, struct mw_core_options *core);

/*
 * Judges the budgets. Unless explain is NULL, each that is exceeded is described there with the
 * stacks responsible (the text format does that itself). One on an absent figure is an error,
 * and so is an absent --metric or --at, which does not stop text and JSON from being written.
 */
struct mw_error *mw_report_judge(FILE *explain, const struct mw_snapshot *snapshot,
				 struct mw_names *names, const struct mw_report_options *options,
				 bool *exceeded);

#endif

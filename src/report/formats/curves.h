/* The histories of a metric's largest rows. */
#ifndef MW_REPORT_FORMATS_CURVES_H
#define MW_REPORT_FORMATS_CURVES_H

#include "report/formats/profile.h"

#define MW_MAX_CURVES 6

struct mw_row_curve {
	char *title;    /* Printable. */
	int64_t *bytes; /* One for each point of the timeline. */
	int64_t most;
};

/* The highest comes first. Rows of processes and of threads have none. */
struct mw_row_curves {
	struct mw_row_curve items[MW_MAX_CURVES];
	size_t count;
};

/* Whether a series belongs to one of these rows, and to which. */
bool mw_series_is_of(const struct mw_rows *rows, const struct mw_series *series, uint64_t *key);

/* Adds it to a sum that has as many points as the timeline, and returns the highest of those. */
int64_t mw_series_add(const struct mw_timeline *timeline, const struct mw_series *series,
		      int64_t *sum);

/* The metric must have a timeline. */
struct mw_row_curves mw_row_curves_of(const struct mw_profile *profile, enum mw_metric metric);
void mw_row_curves_release(struct mw_row_curves *curves);

/* A time, or the number of an event where the source has no clock. */
struct mw_shown mw_show_moment(const struct mw_snapshot *snapshot, uint64_t time_ns);

/* Whether a metric has a timeline; an error if the chosen one has none. */
bool mw_row_curves_exist(const struct mw_snapshot *snapshot, enum mw_metric metric);
struct mw_error *mw_row_curves_check(const struct mw_profile *profile);

#endif

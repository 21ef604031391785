#include "query/series.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/alloc.h"

bool mw_series_is_of(const struct mw_rows *rows, const struct mw_series *series, uint64_t *key)
{
	const struct mw_view *view = &rows->view;
	const struct mw_site site = { .metric = series->metric,
				      .stack = series->stack,
				      .detail = series->detail,
				      .size_bytes = series->size_bytes };

	if (series->metric != view->metric || view->by == MW_BY_PROCESS ||
	    view->by == MW_BY_THREAD || !series->stack != (view->by == MW_BY_SIZE))
		return false;
	*key = mw_rows_key_of(rows, &site);
	return true;
}

/* A series holds maxima, which need not coincide, so a sum is capped by the true total. */
int64_t mw_series_add(const struct mw_timeline *timeline, const struct mw_series *series,
		      int64_t *sum)
{
	int64_t most = 0;

	for (size_t point = 0; point < timeline->point_count; point++) {
		int64_t room = MW_MAX(timeline->bytes[series->metric][point], 0) - sum[point];

		sum[point] += MW_MIN(MW_MAX(series->bytes[point], 0), room);
		most = MW_MAX(most, sum[point]);
	}
	return most;
}

struct mw_shown mw_show_moment(const struct mw_snapshot *snapshot, uint64_t time_ns)
{
	struct mw_shown shown = mw_show_time(time_ns);

	if (!snapshot->has_clock)
		snprintf(shown.text, sizeof(shown.text), "event %" PRIu64, time_ns);
	return shown;
}

bool mw_metric_has_history(const struct mw_snapshot *snapshot, enum mw_metric metric)
{
	return snapshot->totals[metric].has[MW_AT_PEAK] && snapshot->timeline.bytes[metric] &&
	       snapshot->timeline.point_count;
}

#include "report/formats/curves.h"

#include "query/series.h"
#include "query/title.h"

#define TITLE_COLUMNS 100
#define NEGLIGIBLE 0.01

static struct mw_row_curve sum_series(const struct mw_rows *rows, uint64_t key,
				      const uint64_t *keys)
{
	const struct mw_timeline *timeline = &rows->snapshot->timeline;
	struct mw_row_curve curve = { .bytes = mw_alloc(timeline->point_count, sizeof(int64_t)) };

	for (size_t i = 0; i < timeline->series_count; i++)
		if (keys[i] == key)
			curve.most = mw_series_add(timeline, &timeline->series[i], curve.bytes);
	return curve;
}

/* Only the largest stacks have series, so the curve of a row with many may fall short of it. */
static char *title_of(const struct mw_rows *rows, const struct mw_row *row,
		      const struct mw_row_curve *curve)
{
	MW_FREED char *title = mw_row_title(rows, row, TITLE_COLUMNS, true);
	bool partial = !row->one_stack &&
		       (double)curve->most < (double)row->sum.at[MW_AT_PEAK] * (1 - NEGLIGIBLE);

	return mw_format("%s%s", title, partial ? " (its largest stacks only)" : "");
}

/* Keeps the curve if it is among the highest. */
static void offer(struct mw_row_curves *curves, struct mw_row_curve curve)
{
	for (size_t i = 0; i < MW_MAX_CURVES; i++) {
		if (curve.most > curves->items[i].most) {
			struct mw_row_curve lower = curves->items[i];

			curves->items[i] = curve;
			curves->count = MW_MAX(curves->count, i + 1);
			curve = lower;
		}
	}
	free(curve.title);
	free(curve.bytes);
}

struct mw_row_curves mw_row_curves_of(const struct mw_profile *profile, enum mw_metric metric)
{
	const struct mw_timeline *timeline = &profile->report.snapshot->timeline;
	struct mw_view view = mw_view_of(profile->report.snapshot, profile->report.options, metric);
	struct mw_row_curves curves = { 0 };
	struct mw_map wanted = { 0 };

	view.limit = 0;
	view.fold_leftovers = false;

	MW_SCOPED(mw_rows) rows = mw_profile_rows(profile, &view);
	MW_FREED uint64_t *keys = mw_alloc(timeline->series_count + 1, sizeof(*keys));

	for (size_t i = 0; i < timeline->series_count; i++)
		if (mw_series_is_of(rows, &timeline->series[i], &keys[i]))
			mw_map_put(&wanted, keys[i]);
	for (size_t i = 0; i < rows->count; i++) {
		if (!mw_map_find(&wanted, rows->items[i].key))
			continue;

		struct mw_row_curve curve = sum_series(rows, rows->items[i].key, keys);

		curve.title = title_of(rows, &rows->items[i], &curve);
		offer(&curves, curve);
	}
	mw_map_clear(&wanted);
	return curves;
}

void mw_row_curves_release(struct mw_row_curves *curves)
{
	for (size_t i = 0; i < curves->count; i++) {
		free(curves->items[i].title);
		free(curves->items[i].bytes);
	}
}

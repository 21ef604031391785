#include "core/history.h"

#include <string.h>

static int64_t *new_points(void)
{
	return mw_alloc(MW_HISTORY_POINTS, sizeof(int64_t));
}

void mw_history_init(struct mw_history *history, uint64_t step_ns)
{
	*history = (struct mw_history){ .step_ns = step_ns };
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
		history->totals[metric].points = new_points();
}

void mw_history_clear(struct mw_history *history)
{
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
		MW_MAP_FOREACH (slot, &history->sites[metric]) {
			struct mw_site_history *site = slot->pointer;

			free(site->curve.points);
			free(site);
		}
		mw_map_clear(&history->sites[metric]);
		free(history->totals[metric].points);
	}
	MW_VEC_FREE(&history->dirty);
}

struct mw_site_history *mw_history_of_site(struct mw_history *history, const struct mw_series *key)
{
	uint64_t id = key->stack ? (uint64_t)key->stack << 32 | key->detail : key->size_bytes;
	struct mw_map_slot *slot = mw_map_put(&history->sites[key->metric], id);

	if (!slot->pointer)
		slot->pointer = mw_copy(&(struct mw_site_history){ .key = *key }, 1,
					sizeof(struct mw_site_history));
	return slot->pointer;
}

void mw_history_mark_dirty(struct mw_history *history, struct mw_site_history *site)
{
	site->dirty = true;
	MW_VEC_PUSH(&history->dirty, site);
}

static bool may_get_a_slot(const struct mw_history *history, const struct mw_site_history *site)
{
	return !site->curve.points &&
	       site->curve.high_bytes > history->followed[site->key.metric].floor_bytes;
}

/* A newcomer's earlier points read 0: it was then smaller than all that were followed. */
static void offer_a_place(struct mw_history *history, struct mw_site_history *site)
{
	struct mw_site_history **followed = history->followed[site->key.metric].sites;
	size_t *count = &history->followed[site->key.metric].count;
	size_t slot = 0;

	if (*count < MW_HISTORY_SERIES) {
		slot = (*count)++;
	} else {
		for (size_t i = 1; i < *count; i++)
			if (followed[i]->top_bytes < followed[slot]->top_bytes)
				slot = i;
		history->followed[site->key.metric].floor_bytes = followed[slot]->top_bytes;
		if (!may_get_a_slot(history, site))
			return;
		free(followed[slot]->curve.points);
		followed[slot]->curve.points = NULL;
	}
	followed[slot] = site;
	site->curve.points = new_points();
}

static void review_dirty(struct mw_history *history)
{
	for (size_t i = 0; i < history->dirty.count; i++) {
		struct mw_site_history *site = history->dirty.items[i];

		site->top_bytes = MW_MAX(site->top_bytes, site->curve.high_bytes);
	}
	for (size_t i = 0; i < history->dirty.count; i++)
		if (may_get_a_slot(history, history->dirty.items[i]))
			offer_a_place(history, history->dirty.items[i]);
	for (size_t i = 0; i < history->dirty.count; i++) {
		struct mw_site_history *site = history->dirty.items[i];

		site->dirty = false;
		if (!site->curve.points)
			site->curve.high_bytes = site->curve.bytes;
	}
	history->dirty.count = 0;
}

/* Completes the points from `from` up to `to`, and halves their number if that fills the curve. */
static void extend(struct mw_curve *curve, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		curve->points[i] = curve->high_bytes;
		curve->high_bytes = curve->bytes;
	}
	if (to == MW_HISTORY_POINTS)
		for (size_t i = 0; i < MW_HISTORY_POINTS / 2; i++)
			curve->points[i] = MW_MAX(curve->points[2 * i], curve->points[2 * i + 1]);
}

uint64_t mw_history_advance(struct mw_history *history, uint64_t time_ns)
{
	while (time_ns / history->step_ns > history->point_count) {
		size_t from = history->point_count;
		size_t to = MW_MIN(time_ns / history->step_ns, MW_HISTORY_POINTS);

		review_dirty(history);
		for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
			extend(&history->totals[metric], from, to);
			for (size_t i = 0; i < history->followed[metric].count; i++)
				extend(&history->followed[metric].sites[i]->curve, from, to);
		}
		history->point_count = to;
		if (to == MW_HISTORY_POINTS) {
			history->point_count /= 2;
			history->step_ns *= 2;
		}
	}

	uint64_t next_ns = 0;

	if (__builtin_mul_overflow(history->point_count + 1, history->step_ns, &next_ns))
		return UINT64_MAX;
	return next_ns;
}

static int64_t *copy_points(const struct mw_history *history, const struct mw_curve *curve)
{
	int64_t *points = mw_alloc(history->point_count + 1, sizeof(*points));

	if (curve->points)
		memcpy(points, curve->points, history->point_count * sizeof(*points));
	points[history->point_count] = curve->high_bytes;
	return points;
}

static void add_series(const struct mw_history *history, const struct mw_site_history *site,
		       struct mw_timeline *timeline)
{
	struct mw_series *series = &timeline->series[timeline->series_count++];

	*series = site->key;
	series->bytes = copy_points(history, &site->curve);
}

/* Those that are followed, and as many again of those that grew since the last point. */
static void add_all_series(const struct mw_history *history, enum mw_metric metric,
			   struct mw_timeline *timeline)
{
	size_t room = MW_HISTORY_SERIES;

	for (size_t i = 0; i < history->followed[metric].count; i++)
		add_series(history, history->followed[metric].sites[i], timeline);
	for (size_t i = 0; i < history->dirty.count && room; i++) {
		const struct mw_site_history *site = history->dirty.items[i];

		if (site->key.metric == metric && may_get_a_slot(history, site)) {
			add_series(history, site, timeline);
			room--;
		}
	}
}

void mw_history_snapshot(const struct mw_history *history, struct mw_snapshot *snapshot)
{
	struct mw_timeline *timeline = &snapshot->timeline;

	timeline->step_ns = history->step_ns;
	timeline->point_count = history->point_count + 1;
	timeline->series = mw_alloc((size_t)2 * MW_HISTORY_SERIES * MW_METRIC_COUNT,
				    sizeof(*timeline->series));
	for (enum mw_metric metric = 0; metric < MW_METRIC_COUNT; metric++) {
		if (!snapshot->totals[metric].has[MW_AT_PEAK])
			continue;
		timeline->bytes[metric] = copy_points(history, &history->totals[metric]);
		add_all_series(history, metric, timeline);
	}
}

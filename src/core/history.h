/* The timeline: a bounded number of points whose step doubles as the run goes on. */
#ifndef MW_CORE_HISTORY_H
#define MW_CORE_HISTORY_H

#include "core/amount.h"
#include "core/snapshot.h"
#include "util/map.h"
#include "util/vec.h"

#define MW_HISTORY_POINTS 512
#define MW_HISTORY_SERIES 64 /* Per metric. */

/* One figure over time. */
struct mw_curve {
	int64_t bytes;
	int64_t high_bytes; /* The most since the last point. */
	int64_t *points;
};

/* The curve of all sites with one key. Only the largest have points. */
struct mw_site_history {
	struct mw_curve curve;
	struct mw_series key;
	int64_t top_bytes;
	bool dirty; /* It changed since the last point. */
};

struct mw_history {
	uint64_t step_ns;
	size_t point_count; /* Those that are complete. */
	struct mw_curve totals[MW_METRIC_COUNT];
	struct mw_map sites[MW_METRIC_COUNT];
	MW_VEC(struct mw_site_history *) dirty;
	struct {
		struct mw_site_history *sites[MW_HISTORY_SERIES];
		size_t count;
		int64_t floor_bytes; /* A site at or below it gets no slot. */
	} followed[MW_METRIC_COUNT];
};

void mw_history_init(struct mw_history *history, uint64_t step_ns);
void mw_history_clear(struct mw_history *history);

/* Completes the points before time_ns, and returns when the next one will be complete. */
uint64_t mw_history_advance(struct mw_history *history, uint64_t time_ns);

/* The key has a stack and a detail, or else a size. The result lives as long as the history. */
struct mw_site_history *mw_history_of_site(struct mw_history *history, const struct mw_series *key);
void mw_history_mark_dirty(struct mw_history *history, struct mw_site_history *site);

static inline void mw_history_move(struct mw_history *history, struct mw_site_history *site,
				   int64_t bytes)
{
	mw_add(&site->curve.bytes, bytes);
	site->curve.high_bytes = MW_MAX(site->curve.high_bytes, site->curve.bytes);
	if (!site->dirty)
		mw_history_mark_dirty(history, site);
}

/* Covers the metrics that have a peak in the snapshot's totals. */
void mw_history_snapshot(const struct mw_history *history, struct mw_snapshot *snapshot);

#endif

/* The lines of one view, with their figures: chosen, compared with baselines, and sorted. */
#ifndef MW_UI_TABLE_H
#define MW_UI_TABLE_H

#include "query/baselines.h"
#include "query/rows.h"
#include "query/trend.h"
#include "ui/search.h"
#include "util/vec.h"

enum mw_tab {
	MW_TAB_SITES,
	MW_TAB_PROCESSES,
	MW_TAB_THREADS,
	MW_TAB_MAPPINGS,
	MW_TAB_WARNINGS,
	MW_TAB_COUNT
};

/* In the order in which the sort key goes through them. */
enum mw_figure {
	MW_FIGURE_HELD,
	MW_FIGURE_GROWTH,
	MW_FIGURE_RATE,
	MW_FIGURE_CALLS,
	MW_FIGURE_TEMPORARY,
	MW_FIGURE_PEAK,
	MW_FIGURE_TOTAL,   /* Of a mapping, its size. */
	MW_FIGURE_ID,      /* A pid, a tid or an address; it sorts rising. */
	MW_FIGURE_PRIVATE, /* These two are a process's, whatever the metric. */
	MW_FIGURE_THREADS,
	MW_FIGURE_COUNT
};

/* Narrows the sites to those of a process, or of one of its threads. */
struct mw_scope {
	bool active;
	uint64_t process_key; /* From mw_table_key, since a pid may be used again. */
	int32_t pid, tid;
};

/* What the user wants to see. */
struct mw_query {
	enum mw_tab tab;
	enum mw_metric metric;
	enum mw_grouping by;
	const char *by_pattern;
	const struct mw_suppressions *suppressions;
	enum mw_figure sort;
	bool reversed;
	struct mw_scope scope;
	struct mw_search search;
};

struct mw_table_entry {
	uint64_t key;         /* The same from one snapshot to the next. */
	uint32_t index;       /* Into the rows, or the snapshot's array that the view lists. */
	mw_stack_id stack;    /* Of its largest site, or 0. */
	int64_t stack_weight; /* How large that one is. */
	bool unmeasured; /* Its process lacks the metric, so its figures of that mean nothing. */
	bool unknown[MW_FIGURE_COUNT]; /* That figure is only a lower bound, by which to sort. */
	int64_t figures[MW_FIGURE_COUNT];
};

/* All zeros is an empty one. After the baselines advance, it can only be filled or released. */
struct mw_table {
	MW_VEC(struct mw_table_entry) entries;
	bool has[MW_FIGURE_COUNT];
	enum mw_figure sort; /* The query's, if this view has that figure. */
	int64_t sums[MW_FIGURE_COUNT];
	struct mw_rows *rows;        /* In the view of sites. */
	struct mw_snapshot narrowed; /* What those were made from; it owns only its sites. */
	/* Of the rows; NULL in a scope, since a site's is of all its processes and threads. */
	struct mw_histories *histories;
	uint64_t site_version; /* Of the snapshot. */
};

/* With `same_filters`, scope, search and grouping are as last time, so its rows may serve again. */
void mw_table_fill(struct mw_table *table, struct mw_query *query,
		   const struct mw_baselines *baselines, struct mw_frames *frames,
		   bool same_filters);
void mw_table_release(struct mw_table *table);

/* Whether the search finds a stack or a text; either may be 0. */
bool mw_query_finds(struct mw_query *query, struct mw_frames *frames, mw_stack_id stack,
		    mw_string_id text);

/* Whether the metric was measured in the process that the query is narrowed to, or else in any. */
bool mw_query_is_measured(const struct mw_query *query, const struct mw_snapshot *snapshot);

/* The key of something in a process; id is 0 for the process itself, else a tid or an address. */
uint64_t mw_table_key(const struct mw_snapshot *snapshot, uint32_t process, uint64_t id);

#endif

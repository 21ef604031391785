/* Turns a snapshot's sites into ranked rows. Every view that lists sites starts here. */
#ifndef MW_QUERY_ROWS_H
#define MW_QUERY_ROWS_H

#include "query/frames.h"
#include "report/report.h"

#define MW_NO_ROW UINT32_MAX
#define MW_NO_SITE UINT32_MAX
#define MW_DEFAULT_METRIC_COUNT 5

/* Without --metric, a report shows the first of these that was measured. */
extern const enum mw_metric mw_default_metrics[MW_DEFAULT_METRIC_COUNT];

enum mw_rank {
	MW_RANK_BYTES,  /* At the view's moment. */
	MW_RANK_GROWTH, /* The same, less what was held at the attach. */
	MW_RANK_COUNT,  /* Allocations. */
	MW_RANK_TEMPORARY
};

/* Which rows to make. */
struct mw_view {
	enum mw_metric metric;
	enum mw_moment at;
	enum mw_rank rank;
	/*
	 * MW_BY_DEFAULT merges the stacks that start with the same few calls of the user's.
	 * MW_BY_STACK makes a row of each stack (and of each detail of a bracketed one).
	 */
	enum mw_grouping by;
	const char *by_pattern;
	bool coarse; /* MW_BY_DEFAULT merges all stacks that start in one function. */
	const struct mw_suppressions *suppressions; /* Or NULL. */
	bool fold_leftovers; /* The runtimes' own blocks; it applies to `heap` at `end` only. */
	bool drop_empty;     /* Leave out the rows that rank as zero. */
	size_t limit;        /* Rows past so many are folded into one; 0: no limit. */
	int64_t least;       /* If not 0, rows that rank below it are folded too. */
	bool drop_own;       /* Leave out [memwatch]. */
};

enum mw_row_kind {
	MW_ROW_SITES,
	/* These come last, have no stack, and do not count toward the limit. */
	MW_ROW_OTHERS,
	MW_ROW_LEFTOVERS,
	MW_ROW_SUPPRESSED
};

struct mw_row {
	uint64_t key; /* The same in every snapshot of a run, for one grouping. */
	enum mw_row_kind kind;
	/* Its sites added up. stack, detail, process, tid and size are those of the largest. */
	struct mw_site sum;
	bool one_stack, one_detail, one_process; /* Whether all its sites agree in these. */
	const char *name;   /* By caller, module or frame: the group's name, unescaped. */
	int64_t value;      /* What it is ranked by. */
	size_t first_site;  /* The lowest index of its sites in the snapshot. */
	size_t group_count; /* How many rows it folds; 1 for MW_ROW_SITES. */
};

/* Valid while the snapshot and the frames are. */
struct mw_rows {
	struct mw_view view;
	const struct mw_snapshot *snapshot;
	struct mw_frames *frames;
	struct mw_row *items; /* Falling by value; they add up to the total. */
	size_t count;
	uint32_t *row_of_site; /* For each site of the snapshot, an index or MW_NO_ROW. */
	uint32_t *next_site;   /* For each that has a row, that row's next, or MW_NO_SITE. */
};

/*
 * What the options ask for, with the defaults for this snapshot filled in; rank is
 * MW_RANK_BYTES. The error says that the metric or moment was not measured.
 */
struct mw_error *mw_view_choose(struct mw_view *view, const struct mw_snapshot *snapshot,
				const struct mw_report_options *options);

/* The same for a given metric, at another moment if it lacks the one asked for. */
struct mw_view mw_view_of(const struct mw_snapshot *snapshot,
			  const struct mw_report_options *options, enum mw_metric metric);

/* Whether the metric was measured, and is one that has sites. */
bool mw_view_has_sites(const struct mw_snapshot *snapshot, enum mw_metric metric);

/* An error, with the remedy, if the snapshot has no such figure. */
struct mw_error *mw_view_check(const struct mw_snapshot *snapshot, enum mw_metric metric,
			       enum mw_moment at);

/* Keep `frames` from one snapshot to the next: what it has learnt makes this quick. */
struct mw_rows *mw_rows_new(struct mw_frames *frames, const struct mw_snapshot *snapshot,
			    const struct mw_view *view);
void mw_rows_free(struct mw_rows *rows);
MW_DEFINE_DROP(mw_rows)

/*
 * The same for a screen: rows whose titles read alike in `columns` are merged, so keys may change
 * from one snapshot to the next. Empty rows are dropped, but for processes. If most bytes would be
 * folded away, the view turns coarse.
 */
struct mw_rows *mw_rows_new_condensed(struct mw_frames *frames, const struct mw_snapshot *snapshot,
				      const struct mw_view *view, unsigned columns);

/* Whether a site of the view's metric is neither dropped, suppressed nor a leftover. */
bool mw_view_keeps_apart(const struct mw_view *view, struct mw_frames *frames,
			 const struct mw_site *site);

/* The key of the row that such a site falls in: it matches a series to a row. */
uint64_t mw_rows_key_of(const struct mw_rows *rows, const struct mw_site *site);

/* What JSON and TSV call the row's key, which no other row of these has. Unescaped; free it. */
char *mw_row_key_text(const struct mw_rows *rows, const struct mw_row *row);

/* A short name: a function, a module, a process, or a bracketed word. Unescaped; free it. */
char *mw_row_name(const struct mw_rows *rows, const struct mw_row *row);

/*
 * One line such as "grow cache.c:41 < load < main", escaped for a terminal and at most `columns`
 * wide. It opens debug information, so ask only for rows that are shown. Free it.
 */
char *mw_row_title(const struct mw_rows *rows, const struct mw_row *row, unsigned columns,
		   bool utf8);

/* The same for a bare stack. Unless `whole`, it stops after the calls that alike stacks share. */
char *mw_stack_title(struct mw_frames *frames, mw_stack_id stack, bool whole, unsigned columns,
		     bool utf8);

#endif

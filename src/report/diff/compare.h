/* What the writers of a comparison share. */
#ifndef MW_REPORT_DIFF_COMPARE_H
#define MW_REPORT_DIFF_COMPARE_H

#include "query/match.h"
#include "report/report.h"

struct mw_comparison {
	struct mw_report sides[MW_SIDE_COUNT]; /* Both have the same layout and options. */
	const char *paths[MW_SIDE_COUNT];
	enum mw_metric metric;
	enum mw_moment at;
};

/* One figure of both runs, as budgets count it. */
struct mw_growth {
	int64_t old, new, bytes;
};

bool mw_comparison_has(const struct mw_comparison *comparison, enum mw_metric metric,
		       enum mw_moment at);

/* Whether the figure of either run includes processes that were not part of it. */
bool mw_comparison_is_shared(const struct mw_comparison *comparison, enum mw_metric metric);

/* Whether a metric that both have is to be listed: a shared one only if the user chose it. */
bool mw_comparison_lists(const struct mw_comparison *comparison, enum mw_metric metric,
			 enum mw_moment at);

struct mw_growth mw_comparison_growth(const struct mw_comparison *comparison, enum mw_metric metric,
				      enum mw_moment at);
bool mw_growth_exceeds(struct mw_growth growth, const struct mw_budget *budget);

struct mw_changes *mw_comparison_changes(const struct mw_comparison *comparison,
					 enum mw_metric metric, enum mw_moment at,
					 enum mw_grouping by);

#endif

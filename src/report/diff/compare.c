#include "report/diff/compare.h"

#include "query/budget.h"
#include "query/observed_cgroup.h"

static int64_t value_of(const struct mw_report *side, enum mw_metric metric, enum mw_moment at)
{
	return mw_budget_value(side->frames, side->snapshot, side->options, metric, at);
}

bool mw_comparison_has(const struct mw_comparison *comparison, enum mw_metric metric,
		       enum mw_moment at)
{
	return comparison->sides[MW_OLD].snapshot->totals[metric].has[at] &&
	       comparison->sides[MW_NEW].snapshot->totals[metric].has[at];
}

bool mw_comparison_is_shared(const struct mw_comparison *comparison, enum mw_metric metric)
{
	const struct mw_report *sides = comparison->sides;

	return metric == MW_CGROUP &&
	       (mw_cgroup_is_shared(sides[MW_OLD].snapshot, sides[MW_OLD].stacks) ||
		mw_cgroup_is_shared(sides[MW_NEW].snapshot, sides[MW_NEW].stacks));
}

bool mw_comparison_lists(const struct mw_comparison *comparison, enum mw_metric metric,
			 enum mw_moment at)
{
	return mw_comparison_has(comparison, metric, at) &&
	       (metric == comparison->metric || !mw_comparison_is_shared(comparison, metric));
}

struct mw_growth mw_comparison_growth(const struct mw_comparison *comparison, enum mw_metric metric,
				      enum mw_moment at)
{
	int64_t old = value_of(&comparison->sides[MW_OLD], metric, at);
	int64_t new = value_of(&comparison->sides[MW_NEW], metric, at);

	return (struct mw_growth){ old, new, mw_minus(new, old) };
}

bool mw_growth_exceeds(struct mw_growth growth, const struct mw_budget *budget)
{
	return growth.bytes > 0 && (uint64_t)growth.bytes > budget->limit_bytes &&
	       (double)growth.bytes * 100 > budget->percent * (double)growth.old;
}

struct mw_changes *mw_comparison_changes(const struct mw_comparison *comparison,
					 enum mw_metric metric, enum mw_moment at,
					 enum mw_grouping by)
{
	const struct mw_report *sides = comparison->sides;
	const struct mw_compared_run runs[] = { { sides[MW_OLD].snapshot, sides[MW_OLD].frames },
						{ sides[MW_NEW].snapshot, sides[MW_NEW].frames } };

	return mw_changes_new(runs, sides[MW_NEW].options, metric, at, by);
}

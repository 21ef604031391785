#include "core/peaks.h"

void mw_peaks_save_headline(const struct mw_core *core, struct mw_member *member)
{
	member->headline_epoch = core->headline_epoch;
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
		member->gauges[metric].at_headline = member->gauges[metric].bytes;
}

void mw_peaks_defer(struct mw_core *core, struct mw_member *member, enum mw_metric metric)
{
	if (!member->unjudged)
		MW_VEC_PUSH(&core->unjudged, member);
	member->unjudged |= MW_BIT(metric);
}

static void judge_mmap(struct mw_mmap_peaks *peaks, int64_t mapped, int64_t writable, int64_t brk)
{
	peaks->all_bytes = MW_MAX(peaks->all_bytes, mw_minus(mapped, brk));
	peaks->writable_bytes = MW_MAX(peaks->writable_bytes, mw_minus(writable, brk));
}

void mw_peaks_judge_step(struct mw_core *core)
{
	const struct mw_curve *tree = core->history.totals;

	judge_mmap(&core->mmap_peaks, tree[MW_MAPPED].bytes, tree[MW_WRITABLE].bytes,
		   tree[MW_BRK].bytes);
	for (size_t i = 0; i < core->unjudged.count; i++) {
		struct mw_member *member = core->unjudged.items[i];
		const struct mw_gauge *own = member->gauges;

		judge_mmap(&member->mmap_peaks, own[MW_MAPPED].bytes, own[MW_WRITABLE].bytes,
			   own[MW_BRK].bytes);

		for (; member->unjudged; member->unjudged &= member->unjudged - 1)
			mw_peaks_judge(core, member,
				       (enum mw_metric)__builtin_ctz(member->unjudged));
	}
	core->unjudged.count = 0;
}

void mw_peaks_set(struct mw_core *core, struct mw_member *member, enum mw_metric metric,
		  int64_t bytes)
{
	mw_peaks_shift(core, member, metric, mw_minus(bytes, member->gauges[metric].bytes));
	mw_peaks_defer(core, member, metric);
}

int64_t mw_peaks_share(const struct mw_core *core, const struct mw_member *member,
		       enum mw_metric metric)
{
	const struct mw_gauge *gauge = &member->gauges[metric];

	return gauge->epoch == core->peaks[metric].epoch ? gauge->at_tree_peak : gauge->bytes;
}

int64_t mw_peaks_headline_share(const struct mw_core *core, const struct mw_member *member,
				enum mw_metric metric)
{
	const struct mw_gauge *gauge = &member->gauges[metric];

	if (!core->headline_epoch)
		return mw_peaks_share(core, member, metric);
	return member->headline_epoch == core->headline_epoch ? gauge->at_headline : gauge->bytes;
}

#include "core/peaks.h"

void mw_peaks_save_headline(const struct mw_core *core, struct mw_core_process *process)
{
	process->headline_epoch = core->headline_epoch;
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
		process->gauges[metric].at_headline = process->gauges[metric].bytes;
}

void mw_peaks_defer(struct mw_core *core, struct mw_core_process *process, enum mw_metric metric)
{
	if (!process->pending)
		MW_VEC_PUSH(&core->pending, process);
	process->pending |= MW_BIT(metric);
}

static void update_mmap(struct mw_mmap_peaks *peaks, int64_t mapped, int64_t writable, int64_t brk)
{
	peaks->all_bytes = MW_MAX(peaks->all_bytes, mw_minus(mapped, brk));
	peaks->writable_bytes = MW_MAX(peaks->writable_bytes, mw_minus(writable, brk));
}

void mw_peaks_update_step(struct mw_core *core)
{
	const struct mw_curve *tree = core->history.totals;

	update_mmap(&core->mmap_peaks, tree[MW_MAPPED].bytes, tree[MW_WRITABLE].bytes,
		    tree[MW_BRK].bytes);
	for (size_t i = 0; i < core->pending.count; i++) {
		struct mw_core_process *process = core->pending.items[i];
		const struct mw_gauge *own = process->gauges;

		update_mmap(&process->mmap_peaks, own[MW_MAPPED].bytes, own[MW_WRITABLE].bytes,
			    own[MW_BRK].bytes);

		for (; process->pending; process->pending &= process->pending - 1)
			mw_peaks_update(core, process,
					(enum mw_metric)__builtin_ctz(process->pending));
	}
	core->pending.count = 0;
}

void mw_peaks_set(struct mw_core *core, struct mw_core_process *process, enum mw_metric metric,
		  int64_t bytes)
{
	mw_peaks_shift(core, process, metric, mw_minus(bytes, process->gauges[metric].bytes));
	mw_peaks_defer(core, process, metric);
}

int64_t mw_peaks_share(const struct mw_core *core, const struct mw_core_process *process,
		       enum mw_metric metric)
{
	const struct mw_gauge *gauge = &process->gauges[metric];

	return gauge->epoch == core->peaks[metric].epoch ? gauge->at_tree_peak : gauge->bytes;
}

int64_t mw_peaks_headline_share(const struct mw_core *core, const struct mw_core_process *process,
				enum mw_metric metric)
{
	const struct mw_gauge *gauge = &process->gauges[metric];

	if (!core->headline_epoch)
		return mw_peaks_share(core, process, metric);
	return process->headline_epoch == core->headline_epoch ? gauge->at_headline : gauge->bytes;
}

#include "core/samples.h"

#include "core/processes.h"
#include "core/site_counters.h"
#include "core/space.h"

/* Whose figure a sample of pid is; NULL if that process is gone. */
static struct mw_core_process *holder_of(struct mw_core *core, const struct mw_event *event,
					 int32_t pid)
{
	struct mw_core_process *process = mw_processes_find(core, event->part, pid);

	if (!pid && mw_metric_has_sites(event->metric))
		return mw_processes_of_run(core, event->part);
	return process && !mw_metrics[event->metric].per_run ? mw_space_owner(process->space)
							     : NULL;
}

static void set_figure(struct mw_core *core, const struct mw_event *event, int32_t pid,
		       int64_t bytes)
{
	struct mw_core_process *holder = holder_of(core, event, pid);

	if (!holder)
		return;
	holder->sampled |= MW_BIT(event->metric);
	mw_peaks_set(core, holder, event->metric, bytes);
}

static void set_site(struct mw_core *core, const struct mw_event *event)
{
	struct mw_core_process *holder = holder_of(core, event, event->pid);

	if (!holder)
		return;
	holder->sampled |= MW_BIT(event->metric);
	if (!event->stack)
		return;

	struct mw_site_key key = { .stack = event->stack, .detail = event->detail };
	struct mw_site_counters *counters = mw_sites_get(core, holder, event->metric, key);
	struct mw_holding change = { event->amount.bytes,
				     (int64_t)(event->amount.count * MW_ONE_BLOCK) };

	mw_holding_add(&change, mw_holding_negated(counters->now));
	mw_site_hold(core, counters, change);
}

void mw_samples_take(struct mw_core *core, const struct mw_event *event)
{
	const struct mw_metric_descriptor *metric = &mw_metrics[event->metric];

	if (metric->method != MW_BY_SAMPLES ||
	    (core->options.keep && !mw_metric_has_stacks(event->metric)))
		return;
	if (event->metric == MW_RSS)
		mw_space_measure(core, mw_processes_get(core, event)->space, event);
	else if (mw_metric_has_sites(event->metric))
		set_site(core, event);
	else if (!event->value_count)
		set_figure(core, event, event->pid, event->amount.bytes);
	else
		for (uint32_t i = 0; i + 1 < event->value_count; i += 2)
			set_figure(core, event, (int32_t)event->values[i],
				   (int64_t)event->values[i + 1]);
}

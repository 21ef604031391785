/* Takes each event to the part of the core that deals with it, and keeps the clock. */
#include "core/fold.h"
#include "core/processes.h"
#include "core/restore.h"
#include "core/samples.h"
#include "core/scans.h"
#include "core/site_counters.h"
#include "core/space.h"
#include "core/window.h"
#include "util/clock.h"

#define LAUNCHER_BYTES (1 << 20)
#define FIRST_STEP_NS (125 * MW_US / 2)

static void start_process(struct mw_core_process *process)
{
	process->thread_counts.start = process->thread_counts.now;
	process->thread_counts.started = 0;
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
		process->gauges[metric].start_bytes = process->gauges[metric].bytes;
}

/* The run's own figures too. */
static void for_each_of_part(struct mw_core *core, uint32_t part,
			     void (*act)(struct mw_core_process *process))
{
	for (size_t i = 0; i < core->processes.count; i++)
		if (core->processes.items[i]->part == part)
			act(core->processes.items[i]);
	if (core->runs.items[part].own)
		act(core->runs.items[part].own);
}

static void take_start(struct mw_core *core, uint32_t part)
{
	core->runs.items[part].starting = false;
	for (size_t i = 0; i < core->sites.count; i++) {
		struct mw_site_counters *counters = core->sites.items[i];

		if (counters->process->part == part && counters->process != &core->folded) {
			counters->start_bytes = counters->now.bytes;
			counters->start_blocks = counters->now.blocks;
		}
	}
	for_each_of_part(core, part, start_process);
}

static __attribute__((noinline)) void advance_clock(struct mw_core *core)
{
	core->due_ns = core->options.present_only
			       ? UINT64_MAX
			       : mw_history_advance(&core->history, core->time_ns);
	for (uint32_t part = 0; part < core->runs.count; part++) {
		const struct mw_run *run = &core->runs.items[part];

		if (run->starting && core->time_ns > run->begin_ns)
			take_start(core, part);
		else if (run->starting)
			core->due_ns = core->time_ns;
	}
}

static void begin_run(struct mw_core *core, struct mw_run *run, const struct mw_event *event)
{
	run->part = (struct mw_part){
		.source =
			event->begin.source < MW_SOURCE_COUNT ? event->begin.source : MW_SOURCE_RUN,
		.host = event->detail,
		.wall_ns = event->begin.wall_ns,
		.page_bytes = event->begin.page_bytes,
	};
	mw_command_take(&run->command, event);
	run->begin_ns = core->time_ns;
	run->starting = mw_source_joins(run->part.source) || (event->flags & MW_F_CHECKPOINT);
	core->no_clock |= (event->flags & MW_F_NO_CLOCK) && (event->flags & MW_F_CHECKPOINT);
	if ((event->flags & MW_F_NO_CLOCK) && !core->time_ns) {
		core->no_clock = true;
		core->history.step_ns = 1;
	}
	core->due_ns = core->time_ns;
}

/* Blocks are left out: their `end` is taken at each process's own exit. */
static void take_end(struct mw_core_process *process)
{
	process->thread_counts.end = process->thread_counts.now;
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
		struct mw_gauge *gauge = &process->gauges[metric];

		if (mw_metric_has_blocks(metric))
			continue;
		gauge->at_end = gauge->bytes;
		for (size_t at = 0; at < gauge->sites.capacity; at++)
			if (gauge->sites.slots[at])
				gauge->sites.slots[at]->at_end = gauge->sites.slots[at]->now;
	}
}

static void end_run(struct mw_core *core, struct mw_run *run, const struct mw_event *event)
{
	if (run->ended)
		return;
	run->ended = true;
	run->exit = mw_exit_of(event);
	for_each_of_part(core, event->part, take_end);
}

/* A process that held less than this, and then ran a program that cannot be measured, only launched
 * it. */
static bool has_figure_to_keep(const struct mw_core_process *process, enum mw_metric metric)
{
	return (MW_BIT(metric) & MW_BLOCK_METRICS) &&
	       process->gauges[metric].peak_bytes >= LAUNCHER_BYTES;
}

static void withdraw_metric(struct mw_core *core, const struct mw_event *event)
{
	unsigned bit = MW_BIT(event->metric);

	if (event->pid) {
		struct mw_core_process *process = mw_processes_get(core, event);

		if (!has_figure_to_keep(process, event->metric))
			process->coverage.missing |= bit;
		return;
	}
	core->runs.items[event->part].coverage.measured &= ~bit;
	core->folded.coverage.measured &= ~bit;
	for (size_t i = 0; i < core->processes.count; i++)
		if (core->processes.items[i]->part == event->part)
			core->processes.items[i]->coverage.measured &= ~bit;
}

static void measure(struct mw_core *core, struct mw_run *run, const struct mw_event *event)
{
	struct mw_coverage *coverage =
		event->pid ? &mw_processes_get(core, event)->coverage : &run->coverage;
	unsigned bit = MW_BIT(event->metric);

	if (event->flags & MW_F_MISSING) {
		withdraw_metric(core, event);
		return;
	}
	coverage->measured |= bit;
	coverage->missing &= ~bit;
	if (event->flags & MW_F_ESTIMATE)
		coverage->estimate |= bit;
	if (event->flags & MW_F_TOTAL_ONLY)
		core->total_only |= bit;
}

static void warn(struct mw_core *core, const struct mw_event *event)
{
	struct mw_warning warning = { event->name, event->detail, event->stack,
				      1,           event->pid,    event->block.addr };

	if (event->name && event->detail)
		mw_warnings_add(&core->warnings, core->stacks, warning);
}

static void change_range(struct mw_core *core, const struct mw_event *event)
{
	if (event->kind == MW_EV_MAP && (event->flags & MW_F_CHECKPOINT))
		mw_restore_region(core, event);
	else if (!(event->flags & MW_F_FAILED))
		mw_space_change(core, mw_processes_get(core, event)->space, event);
	if (core->options.histograms && mw_sites_keeps(core, event->stack, event->detail))
		mw_call_counts_add_range(&core->calls, event);
}

static void charge(struct mw_core *core, const struct mw_event *event)
{
	if (mw_metrics[event->metric].method != MW_BY_CHARGES)
		return;

	struct mw_core_process *owner = mw_space_owner(mw_processes_get(core, event)->space);
	struct mw_site_key key = mw_sites_key(core, event->stack, event->detail, event->tid, 0);
	struct mw_site_counters *counters = mw_sites_get(core, owner, event->metric, key);
	struct mw_holding amount = { event->amount.bytes,
				     (int64_t)(event->amount.count * MW_ONE_BLOCK) };

	if (amount.bytes >= 0 && !(event->flags & MW_F_CHECKPOINT))
		mw_holding_add(&counters->total, amount);
	mw_site_hold(core, counters, (struct mw_holding){ .bytes = amount.bytes });
}

static inline struct mw_holding weigh(const struct mw_event *event)
{
	uint64_t size_bytes = event->block.size_bytes;
	uint64_t weight_bytes = event->block.weight_bytes;

	if (!weight_bytes)
		return (struct mw_holding){ (int64_t)size_bytes, MW_ONE_BLOCK };
	return (struct mw_holding){ (int64_t)weight_bytes,
				    size_bytes ? (int64_t)mw_share(weight_bytes, MW_ONE_BLOCK,
								   size_bytes)
					       : MW_ONE_BLOCK };
}

static void hold_blocks(struct mw_core *core, const struct mw_event *event)
{
	if (!mw_metric_has_blocks(event->metric))
		return;

	struct mw_holding one = weigh(event);
	struct mw_site_key key = mw_sites_key(core, event->stack, event->detail, event->tid,
					      event->block.size_bytes);

	mw_site_hold(core, mw_sites_get(core, mw_processes_get(core, event), event->metric, key),
		     (struct mw_holding){ (int64_t)((uint64_t)one.bytes * event->block.count),
					  (int64_t)((uint64_t)one.blocks * event->block.count) });
}

static void count_call_alone(struct mw_core *core, const struct mw_event *event)
{
	if (core->options.histograms && mw_sites_keeps(core, event->stack, event->detail))
		mw_call_counts_add_block(&core->calls, event, MW_ONE_BLOCK);
}

/* A temporary block's is known without a search, which the processor would have to wait for. */
static inline struct mw_site_counters *
site_of_block(struct mw_core *core, struct mw_core_process *process, const struct mw_event *event)
{
	struct mw_site_table *sites = &process->gauges[event->metric].sites;
	const struct mw_site_key key = mw_sites_key(core, event->stack, event->detail, event->tid,
						    event->block.size_bytes);

	if (!(event->flags & MW_F_TEMPORARY) || !sites->recent ||
	    !mw_site_has_key(sites->recent, key))
		sites->recent = mw_sites_get(core, process, event->metric, key);
	return sites->recent;
}

/* The hot path: an allocation that succeeded, a release, or a release taken back. */
static inline void move_block(struct mw_core *core, const struct mw_event *event)
{
	struct mw_core_process *process = mw_processes_get(core, event);
	enum mw_metric metric = event->metric;
	struct mw_site_counters *counters = site_of_block(core, process, event);
	struct mw_holding change = weigh(event);
	bool grows = event->kind == MW_EV_ALLOC || (event->flags & MW_F_FAILED);

	if (counters->ignored)
		return;
	if (core->options.histograms)
		mw_call_counts_add_block(&core->calls, event, change.blocks);
	if (event->kind == MW_EV_ALLOC)
		mw_site_count(counters, change, event->block.size_bytes);
	if ((event->flags & MW_F_TOTAL_ONLY) || (core->total_only & MW_BIT(metric)))
		return;
	if (!grows)
		change = mw_holding_negated(change);
	if (event->flags & MW_F_TEMPORARY)
		counters->temporary_blocks = mw_minus(counters->temporary_blocks, change.blocks);
	mw_site_shift(core, counters, change);
	mw_peaks_shift(core, process, metric, change.bytes);
	if (grows && (event->flags & MW_F_MORE))
		mw_peaks_defer(core, process, metric);
	else if (grows)
		mw_peaks_update(core, process, metric);
}

static void dispatch(struct mw_core *core, struct mw_run *run, const struct mw_event *event)
{
	switch (event->kind) {
	case MW_EV_BEGIN:
		begin_run(core, run, event);
		break;
	case MW_EV_MEASURE:
		measure(core, run, event);
		break;
	case MW_EV_MODE:
		core->mode = event->detail;
		break;
	case MW_EV_WARNING:
		warn(core, event);
		break;
	case MW_EV_END:
		end_run(core, run, event);
		break;
	case MW_EV_PROCESS:
		if (event->flags & MW_F_CHECKPOINT)
			mw_restore_process(core, event);
		else
			mw_processes_start(core, event);
		break;
	case MW_EV_EXEC:
		mw_processes_exec(core, event);
		break;
	case MW_EV_EXIT:
		mw_processes_exit(core, event);
		break;
	case MW_EV_THREAD:
		mw_processes_thread(core, event);
		break;
	case MW_EV_MAP:
	case MW_EV_UNMAP:
	case MW_EV_PROTECT:
	case MW_EV_REMAP:
	case MW_EV_DISCARD:
		change_range(core, event);
		break;
	case MW_EV_SAMPLE:
		mw_samples_take(core, event);
		break;
	case MW_EV_LIMIT:
		core->limit_bytes[event->metric] = event->amount.bytes;
		break;
	case MW_EV_TITLE:
		mw_processes_get(core, event)->title = event->detail;
		break;
	case MW_EV_OBSERVATION:
		mw_observations_take(&core->observations, event, core->time_ns);
		break;
	case MW_EV_CHARGE:
		charge(core, event);
		break;
	case MW_EV_ALLOC:
	case MW_EV_FREE:
	case MW_EV_RESET:
		count_call_alone(core, event);
		break;
	case MW_EV_HELD:
		hold_blocks(core, event);
		break;
	case MW_EV_SCANNED:
		mw_scans_take(core, event);
		break;
	case MW_EV_OLDER:
		mw_older_take(core, event);
		break;
	case MW_EV_CALL:
		if (event->name && mw_sites_keeps(core, event->stack, event->detail))
			mw_call_counts_add_probe(&core->calls, event);
		break;
	default:
		break;
	}
}

/* These come also while a target is idle, when a dashboard should cost nothing. */
static bool leaves_sites_alone(const struct mw_event *event)
{
	return event->kind == MW_EV_TICK || event->kind == MW_EV_OBSERVATION ||
	       (event->kind == MW_EV_SAMPLE && !mw_metric_has_sites(event->metric));
}

static __attribute__((noinline)) void take_any(struct mw_core *core, const struct mw_event *event)
{
	if (event->metric >= MW_METRIC_COUNT || event->part >= MW_MAX_PARTS)
		return;
	while (core->runs.count <= event->part)
		MW_VEC_PUSH(&core->runs, (struct mw_run){ 0 });
	core->site_changes += !leaves_sites_alone(event);
	dispatch(core, &core->runs.items[event->part], event);
	if (event->flags & MW_F_MORE)
		return;
	mw_peaks_update_step(core);
	mw_fold_if_due(core);
}

static bool moves_a_block(const struct mw_event *event)
{
	return mw_metric_has_blocks(event->metric) &&
	       (event->kind == MW_EV_RELEASE ||
		(event->kind == MW_EV_ALLOC && !(event->flags & MW_F_FAILED)));
}

static void take(struct mw_sink *sink, const struct mw_event *event)
{
	struct mw_core *core = (struct mw_core *)sink;

	if (event->time_ns > core->time_ns) {
		core->time_ns = event->time_ns;
		if (core->time_ns >= core->due_ns)
			advance_clock(core);
	}
	if (!moves_a_block(event) || event->part >= core->runs.count) {
		take_any(core, event);
		return;
	}
	core->site_changes++;
	move_block(core, event);
	if (core->pending.count && !(event->flags & MW_F_MORE))
		mw_peaks_update_step(core);
}

struct mw_core *mw_core_new(struct mw_stacks *stacks, const struct mw_core_options *options)
{
	struct mw_core *core = mw_alloc(1, sizeof(*core));

	core->sink.take = take;
	if (options)
		core->options = *options;
	core->stacks = stacks;
	core->no_stack = mw_stacks_add_label(stacks, MW_LABEL_NO_STACK);
	core->unexplained = mw_stacks_add_label(stacks, MW_LABEL_UNEXPLAINED);
	core->folded.index = MW_NO_PROCESS;
	MW_VEC_PUSH(&core->runs, (struct mw_run){ 0 });
	mw_history_init(&core->history, FIRST_STEP_NS);
	return core;
}

void mw_core_free(struct mw_core *core)
{
	if (!core)
		return;
	mw_window_free(core);
	for (size_t i = 0; i < core->processes.count; i++) {
		mw_core_process_clear(core->processes.items[i]);
		free(core->processes.items[i]);
	}
	for (size_t i = 0; i < core->sites.count; i++)
		mw_site_counters_free(core->sites.items[i]);
	for (size_t i = 0; i < core->runs.count; i++) {
		free(core->runs.items[i].command.args);
		if (core->runs.items[i].own)
			mw_core_process_clear(core->runs.items[i].own);
		free(core->runs.items[i].own);
	}
	mw_core_process_clear(&core->folded);
	MW_VEC_FREE(&core->processes);
	MW_VEC_FREE(&core->sites);
	MW_VEC_FREE(&core->runs);
	MW_VEC_FREE(&core->pending);
	mw_map_clear(&core->living);
	mw_map_clear(&core->filter_results);
	mw_value_counts_clear(&core->sizes);
	mw_history_clear(&core->history);
	mw_call_counts_clear(&core->calls);
	mw_warnings_clear(&core->warnings);
	mw_observations_clear(&core->observations);
	MW_VEC_FREE(&core->older.points);
	free(core);
}

bool mw_core_has_ended(const struct mw_core *core)
{
	for (size_t part = 0; part < core->runs.count; part++)
		if (!core->runs.items[part].ended)
			return false;
	return true;
}

struct mw_sink *mw_core_sink(struct mw_core *core)
{
	return &core->sink;
}

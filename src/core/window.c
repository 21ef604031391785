#include "core/window.h"

#include "core/checkpoint.h"
#include "core/scans.h"
#include "core/state.h"
#include "core/window_evidence.h"

/* Keeps the site versions of the two cores apart. */
#define FIRST_SITE_VERSION (UINT64_C(1) << 62)

struct mw_window_stage {
	struct mw_sink restorer; /* Takes the checkpoint. */
	struct mw_time_range range;
	struct mw_core *outer, *inner; /* The inner one is NULL before the window. */
	struct mw_checkpoint *checkpoint;
	struct mw_window_evidence evidence;
	void (*take_whole)(struct mw_sink *sink, const struct mw_event *event); /* Or NULL. */
	uint64_t time_ns;
	bool is_within_step, has_passed;
};

static void pass_on(struct mw_window_stage *stage, const struct mw_event *event, uint64_t time_ns)
{
	struct mw_event shifted = *event;

	shifted.time_ns = time_ns - stage->range.from_ns;
	if (event->kind == MW_EV_BEGIN && event->begin.wall_ns)
		shifted.begin.wall_ns += stage->range.from_ns;
	if (event->kind != MW_EV_OBSERVATION || !stage->range.from_ns ||
	    mw_window_evidence_adapt(&stage->evidence, &shifted))
		mw_sink_put(&stage->inner->sink, &shifted);
}

static void restore(struct mw_sink *sink, const struct mw_event *event)
{
	struct mw_window_stage *stage = (struct mw_window_stage *)sink;

	if (!mw_window_evidence_is_history(&stage->evidence, stage->checkpoint, event))
		pass_on(stage, event, stage->range.from_ns);
}

static unsigned unread_metrics(const struct mw_core *core)
{
	unsigned unread = MW_SAMPLED_METRICS;

	for (size_t i = 0; i < core->processes.count; i++)
		unread &= ~core->processes.items[i]->sampled;
	for (size_t i = 0; i < core->runs.count; i++)
		if (core->runs.items[i].own)
			unread &= ~core->runs.items[i].own->sampled;
	return core->processes.count ? unread : 0;
}

static void begin(struct mw_window_stage *stage)
{
	stage->inner = mw_core_new(stage->outer->stacks, &stage->outer->options);
	stage->inner->site_changes = FIRST_SITE_VERSION;
	stage->inner->window =
		(struct mw_window){ .is_set = true, .from_ns = stage->range.from_ns };
	if (stage->checkpoint)
		mw_checkpoint_send(stage->checkpoint, stage->range.from_ns, &stage->restorer);
	stage->inner->window.lacks_start = unread_metrics(stage->inner);
	mw_checkpoint_free(stage->checkpoint);
	stage->checkpoint = NULL;
}

/* What a process left at its exit is not held at the edge. */
static void forget_leaks(struct mw_core *core)
{
	for (size_t i = 0; i <= core->processes.count; i++) {
		struct mw_core_process *process =
			i < core->processes.count ? core->processes.items[i] : &core->folded;

		mw_scans_forget(process);
		for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
			process->gauges[metric].at_end = 0;
	}
	for (size_t i = 0; i < core->sites.count; i++)
		core->sites.items[i]->at_end = (struct mw_holding){ 0 };
}

/* The run goes on, so `end` is what is held at the edge, also of parts that ended before. */
static void end(struct mw_window_stage *stage)
{
	struct mw_core *inner = stage->inner;

	stage->has_passed = inner->window.ends_early = true;
	forget_leaks(inner);
	for (uint32_t part = 0; part < inner->runs.count; part++) {
		inner->runs.items[part].ended = false;
		pass_on(stage, &(struct mw_event){ .kind = MW_EV_END, .part = part },
			stage->range.to_ns);
	}
}

/* No edge lies after the end of a run, but another part of a merge may still begin. */
static void cross_edges(struct mw_window_stage *stage, const struct mw_event *next)
{
	const bool is_due = stage->time_ns > stage->range.from_ns ||
			    (stage->range.is_from_first && next->kind == MW_EV_END &&
			     !(next->flags & MW_F_CHECKPOINT));

	if (!stage->inner && is_due &&
	    (next->kind == MW_EV_BEGIN || !mw_checkpoint_is_too_late(stage->checkpoint)))
		begin(stage);
	if (stage->inner && stage->time_ns > stage->range.to_ns &&
	    (next->kind == MW_EV_BEGIN || !mw_core_has_ended(stage->inner)))
		end(stage);
}

static void take(struct mw_sink *sink, const struct mw_event *event)
{
	struct mw_window_stage *stage = ((struct mw_core *)sink)->window_stage;

	stage->time_ns = MW_MAX(stage->time_ns, event->time_ns);
	if (stage->take_whole)
		stage->take_whole(sink, event);
	else
		stage->outer->time_ns = stage->time_ns;
	if (!stage->has_passed && !stage->is_within_step)
		cross_edges(stage, event);
	if (stage->has_passed)
		return;
	stage->is_within_step = event->flags & MW_F_MORE;
	if (stage->inner)
		pass_on(stage, event, MW_MIN(stage->time_ns, stage->range.to_ns));
	else
		mw_checkpoint_follow(stage->checkpoint, event);
}

void mw_window_set(struct mw_core *core, struct mw_time_range range, bool answers_questions)
{
	struct mw_window_stage *stage = mw_alloc(1, sizeof(*stage));

	stage->restorer.take = restore;
	stage->range = range;
	stage->outer = core;
	stage->evidence.stacks = core->stacks;
	stage->take_whole = answers_questions ? core->sink.take : NULL;
	core->sink.take = take;
	core->window_stage = stage;
	core->window.awaited_ns = range.from_ns;
	/* What a launch maps at time 0 is part of its totals, which a checkpoint would leave out.
	 */
	if (range.from_ns)
		stage->checkpoint = mw_checkpoint_new();
	else
		begin(stage);
}

void mw_window_finish(struct mw_core *core)
{
	struct mw_window_stage *stage = core->window_stage;

	if (stage && !stage->inner && stage->range.is_from_first &&
	    !mw_checkpoint_is_too_late(stage->checkpoint))
		begin(stage);
}

bool mw_window_has_passed(const struct mw_core *core)
{
	return core->window_stage && core->window_stage->has_passed;
}

const struct mw_core *mw_window_core(const struct mw_core *core)
{
	return core->window_stage && core->window_stage->inner ? core->window_stage->inner : core;
}

/* NOLINTNEXTLINE(misc-no-recursion): the inner core has no window of its own. */
void mw_window_free(struct mw_core *core)
{
	struct mw_window_stage *stage = core->window_stage;

	if (!stage)
		return;
	mw_checkpoint_free(stage->checkpoint);
	mw_core_free(stage->inner);
	free(stage);
}

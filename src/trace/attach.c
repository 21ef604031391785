#include "trace/attach.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "target/proc.h"
#include "trace/launch.h"
#include "trace/refusal.h"
#include "trace/state.h"
#include "trace/suspend.h"
#include "util/units.h"

#define SETTLE_NS (20 * MW_MS) /* Until calls that began before the seize are over. */

/* What a stop costs its thread beyond our work: two switches of task. */
#define SWITCH_COST_NS (4 * MW_US)
/* More than this is work done once, like opening a library, or time in which we did not run. */
#define USUAL_STOP_NS (40 * MW_US)
#define STOPS_PER_SEIZE 4

static bool needs_stops(const struct mw_tracer *tracer)
{
	for (size_t i = 0; i < tracer->setup.observers.count; i++)
		if (tracer->setup.observers.items[i]->needs_stops)
			return true;
	return false;
}

int mw_attach_seize(struct mw_tracer *tracer, struct mw_task *task)
{
	if (ptrace(PTRACE_SEIZE, task->tid, 0, MW_PTRACE_OPTIONS) != 0)
		return errno;
	mw_task_set_seized(tracer, task, true);
	ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
	tracer->attach.free_stops += STOPS_PER_SEIZE;
	return 0;
}

static void send_mode(struct mw_tracer *tracer)
{
	MW_SEND(tracer, .kind = MW_EV_MODE,
		.detail = mw_tracer_string(tracer, tracer->exact ? "exact" : "light"));
	if (tracer->exact)
		return;
	/* Polling sees no peak that is over between two looks. */
	mw_run_mark_inexact(tracer);
	for (size_t i = 0; i < tracer->tree.spaces.count; i++)
		tracer->tree.spaces.items[i]->mappings.untraced_gap = true;
}

/* Returns the first refusal of a thread that still lives, and sets *refused to its process. */
static int seize_all(struct mw_tracer *tracer, pid_t *refused)
{
	int refusal = 0;

	tracer->attach.holds_tasks = true;
	tracer->attach.settled_ns = mw_now_ns() + SETTLE_NS;
	MW_MAP_FOREACH (slot, &tracer->tree.tasks) {
		struct mw_task *task = slot->pointer;
		struct mw_status status;
		int cause =
			task->seized || !task->process->space ? 0 : mw_attach_seize(tracer, task);

		if (cause && !refusal && mw_proc_status(task->tid, &status) && status.has_memory) {
			refusal = cause;
			*refused = task->process->pid;
		}
	}
	if (!refusal) {
		mw_poll_all_threads(tracer);
		mw_poll_children(tracer);
	}
	return refusal;
}

static void begin_observers(struct mw_tracer *tracer, bool again)
{
	if (needs_stops(tracer)) {
		mw_tracer_suspend(tracer);
		mw_poll_maps(tracer, true);
	}
	for (size_t i = 0; i < tracer->tree.spaces.count; i++) {
		struct mw_traced_space *space = tracer->tree.spaces.items[i];
		mw_pids tids = mw_target_suspended_threads(&space->target);

		if (again || !space->begun) {
			mw_traced_space_begin(tracer, space, tids.items, tids.count);
			mw_traced_space_announce(tracer, space);
		}
		MW_VEC_FREE(&tids);
	}
	mw_tracer_resume(tracer);
	tracer->attach.observing = true;
}

/* The baseline is read while the processes run on, untouched. */
static void read_baseline(struct mw_tracer *tracer, const pid_t *pids, size_t count)
{
	tracer->run.starting = true;
	mw_run_begin(tracer, MW_SOURCE_ATTACH, pids[0], NULL);
	for (size_t i = 0; i < count; i++) {
		struct mw_status status = { 0 };

		mw_proc_status(pids[i], &status);

		struct mw_traced_process *process =
			mw_process_add(tracer, pids[i], NULL, status.parent, 0);

		process->root = true;
		tracer->tree.root_count++;
		MW_MEASURE(tracer, root, pids[i]);
		mw_poll_threads(tracer, process);
		mw_poll_note_existing_children(tracer, process);
		mw_mappings_load(tracer, process->space, MW_LABEL_BEFORE_ATTACH);
		MW_MEASURE(tracer, baseline, &process->space->target);
	}
	mw_tree_name_threads(tracer);
	MW_MEASURE(tracer, baseline, NULL);
	send_mode(tracer);
	tracer->run.starting = false;
	tracer->run.start_ns = mw_now_ns();
}

struct mw_error *mw_tracer_attach(struct mw_tracer *tracer, const pid_t *pids, size_t count)
{
	pid_t refused = 0;

	tracer->attached = true;
	tracer->attach.stop_time = (struct mw_time_budget){ 50, 10 * MW_MS, 0 };
	tracer->exact = tracer->setup.options->pace != MW_PACE_LIGHT;

	bool seizes = tracer->exact || needs_stops(tracer);

	for (size_t i = 0; i < count; i++) {
		struct mw_error *error = mw_refusal_check(pids[i], seizes);

		if (error)
			return error;
	}
	read_baseline(tracer, pids, count);

	/* That took a while, in which a target may have forked or executed. */
	mw_poll_processes(tracer);

	int refusal = seizes ? seize_all(tracer, &refused) : 0;

	if (refusal) {
		mw_tracer_detach(tracer);
		return mw_refusal_explain(refused, refusal);
	}
	begin_observers(tracer, false);
	return NULL;
}

void mw_attach_charge_stop(struct mw_tracer *tracer, uint64_t cost_ns, uint64_t now_ns)
{
	if (!tracer->exact || tracer->setup.options->pace != MW_PACE_AUTO ||
	    tracer->phase != MW_FOLLOWING)
		return;
	if (tracer->attach.free_stops) {
		tracer->attach.free_stops--;
		return;
	}
	mw_time_budget_spend(&tracer->attach.stop_time, now_ns,
			     MW_MIN(cost_ns, USUAL_STOP_NS) + SWITCH_COST_NS);
	if (!mw_time_budget_left(&tracer->attach.stop_time, now_ns)) {
		tracer->attach.too_costly = true;
		tracer->tick_ns = 0;
	}
}

static void go_light(struct mw_tracer *tracer)
{
	tracer->exact = false;
	if (!needs_stops(tracer))
		mw_tracer_detach(tracer);
	send_mode(tracer);
}

void mw_attach_tick(struct mw_tracer *tracer)
{
	uint64_t now_ns = mw_now_ns();

	if (tracer->exact && tracer->attach.too_costly) {
		mw_feed_warn(
			tracer->setup.feed, 0, MW_WARN_LIGHT_MODE,
			"Stopping at every syscall cost the target over %u%%, so after %s memwatch went light: later mappings are [not traced]. --exact keeps their stacks.",
			(unsigned)(100 / tracer->attach.stop_time.divisor),
			mw_show_time(tracer->setup.feed->now_ns).text);
		go_light(tracer);
	}
	if (tracer->exact && tracer->attach.settled_ns && now_ns >= tracer->attach.settled_ns) {
		tracer->attach.settled_ns = 0;
		mw_poll_maps(tracer, true);
		for (size_t i = 0; i < tracer->tree.spaces.count; i++)
			tracer->tree.spaces.items[i]->mappings.untraced_gap =
				tracer->tree.spaces.items[i]->lock.calls_running != 0;
	}
	mw_poll_tick(tracer, now_ns);
}

void mw_attach_leave(struct mw_tracer *tracer)
{
	MW_MEASURE(tracer, leave);
	tracer->attach.observing = false;
	if (needs_stops(tracer))
		mw_tracer_suspend(tracer);
	for (size_t i = 0; i < tracer->tree.spaces.count; i++) {
		struct mw_traced_space *space = tracer->tree.spaces.items[i];
		mw_pids tids = mw_target_suspended_threads(&space->target);

		mw_traced_space_drain(tracer, space);
		if (space->begun)
			MW_NOTIFY(tracer, leave, &space->target, tids.items, tids.count);
		MW_VEC_FREE(&tids);
	}
	mw_tracer_detach(tracer);
}

void mw_tracer_pause(struct mw_tracer *tracer)
{
	mw_attach_leave(tracer);
	tracer->attach.paused_ns = mw_tracer_clock(tracer);
}

void mw_tracer_continue(struct mw_tracer *tracer)
{
	uint64_t gap_ns = mw_tracer_clock(tracer) - tracer->attach.paused_ns;
	pid_t refused = 0;

	mw_run_mark_inexact(tracer);
	mw_feed_warn(
		tracer->setup.feed, 0, MW_WARN_GAP,
		"memwatch was stopped for %s, from %s on, and the target ran unwatched. What it mapped meanwhile is [not traced].",
		mw_show_time(gap_ns).text,
		mw_show_time(tracer->attach.paused_ns - tracer->run.start_ns).text);
	mw_poll_processes(tracer);
	mw_poll_maps(tracer, true);
	if ((tracer->exact || needs_stops(tracer)) && seize_all(tracer, &refused) != 0) {
		mw_feed_warn(tracer->setup.feed, refused, MW_WARN_LIGHT_MODE,
			     "Process %d could not be traced again, so memwatch went light.",
			     (int)refused);
		mw_tracer_detach(tracer);
		go_light(tracer);
	}
	begin_observers(tracer, true);
}

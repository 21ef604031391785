#include "trace/wait.h"

#include <errno.h>

#include "trace/state.h"
#include "trace/stops.h"
#include "util/compat.h"

/* Ptrace stops come without WSTOPPED, which would add those of children that we do not trace. */
#define ANY_CHANGE (WEXITED | WNOHANG | __WALL)
/* So many walks cost about as much as asking each thread. */
#define MOST_SWEPT 8
/* All their stops fit among the recent ones, with those of the threads that are at work. */
#define VISITS_PER_SLICE (MW_RECENT_STOPS / 2)
#define BATCHES_PER_SLICE 3
#define LEAST_CUTS_PER_ROUND 32
#define LONG_ABSENCE_NS (10 * MW_MS)
#define CATCH_UP_NS (3 * MW_MS)

static int wait_status(const siginfo_t *info)
{
	if (info->si_code == CLD_EXITED)
		return W_EXITCODE(info->si_status, 0);
	if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
		return W_EXITCODE(0, info->si_status) |
		       (info->si_code == CLD_DUMPED ? WCOREFLAG : 0);
	return W_STOPCODE(info->si_status);
}

static bool is_signal_stop(int status)
{
	return WIFSTOPPED(status) && !mw_stop_event(status) && WSTOPSIG(status) != (SIGTRAP | 0x80);
}

enum outcome {
	NO_STOP,
	TOOK_STOP,
	BATCH_ENDS
};

/*
 * Of one thread, or of any if tid is 0. Taking a signal's stop takes the signal, and it would die
 * with us. So, unless the targets die with us too, such a stop is only looked at.
 */
static enum outcome take_stop(struct mw_tracer *tracer, pid_t tid)
{
	siginfo_t info = { 0 };
	bool peek = !tracer->filtered;

	if (waitid(tid ? P_PID : P_ALL, (id_t)tid, &info, ANY_CHANGE | (peek ? WNOWAIT : 0)) != 0) {
		tracer->source.done |= !tid && errno == ECHILD && tracer->phase == MW_PASSIVE;
		return NO_STOP;
	}
	if (!info.si_pid) {
		if (!tid)
			tracer->queue.cut_count = 0;
		return NO_STOP;
	}
	tid = info.si_pid;

	bool stays = peek && is_signal_stop(wait_status(&info));

	tracer->queue.cut_count += stays;
	if (peek && !stays) {
		/* A SIGKILL may have taken the stop's place meanwhile. */
		info.si_pid = 0;
		waitid(P_PID, (id_t)tid, &info, ANY_CHANGE);
	}
	if (info.si_pid)
		mw_wait_push(&tracer->queue, (struct mw_stop){ tid, wait_status(&info) });
	return stays || tracer->queue.count == MW_STOP_BATCH ? BATCH_ENDS : TOOK_STOP;
}

static bool uses_hints(const struct mw_tracer *tracer)
{
	return mw_stop_hints_apply(&tracer->queue.hints, tracer->tree.seized_count);
}

void mw_wait_expect(struct mw_tracer *tracer, pid_t tid)
{
	if (uses_hints(tracer))
		MW_VEC_PUSH(&tracer->queue.hints.expected, tid);
}

/* A new thread is asked for as soon as its parent has told of it. */
static bool was_unhinted(const struct mw_tracer *tracer, size_t first)
{
	for (size_t i = first; i < tracer->queue.count; i++) {
		struct mw_stop stop = tracer->queue.stops[i];

		if (!mw_stop_hints_is_recent(&tracer->queue.hints, stop.tid) &&
		    (tracer->phase == MW_PASSIVE ||
		     mw_map_find(&tracer->tree.tasks, (uint64_t)stop.tid)))
			return true;
	}
	return false;
}

static void sweep(struct mw_tracer *tracer)
{
	size_t first = tracer->queue.count;

	for (size_t found = 0; found < MOST_SWEPT || tracer->phase == MW_PASSIVE; found++) {
		uint64_t start_ns = mw_now_ns();
		enum outcome outcome = take_stop(tracer, 0);

		if (outcome == NO_STOP)
			mw_stop_hints_swept(&tracer->queue.hints, start_ns,
					    was_unhinted(tracer, first));
		if (outcome != TOOK_STOP)
			return;
	}
	/* Many have stopped at once, as at an exit, and each would cost a walk. */
	MW_MAP_FOREACH (slot, &tracer->tree.tasks)
		mw_wait_expect(tracer, (pid_t)slot->key);
}

static void take_hinted(struct mw_tracer *tracer)
{
	struct mw_stop_hints *hints = &tracer->queue.hints;
	uint64_t now_ns = mw_now_ns();
	pid_t named = 0;
	bool goes_on = true;

	hints->sweep_owed |= mw_idle_wait_take_signal(&tracer->queue.idle, &named);
	mw_stop_hints_expire(hints, now_ns);
	if (named)
		mw_stop_hints_note(hints, named, now_ns);
	for (size_t i = 0; goes_on && i < hints->recent_count; i++)
		goes_on = take_stop(tracer, hints->recent[i].tid) != BATCH_ENDS;
	while (goes_on && hints->expected.count)
		goes_on = take_stop(tracer, hints->expected.items[--hints->expected.count]) !=
			  BATCH_ENDS;
	if (goes_on &&
	    now_ns >= mw_stop_hints_sweep_ns(hints,
					     !tracer->queue.count && !tracer->queue.idle.spinning))
		sweep(tracer);
	for (size_t i = 0; i < tracer->queue.count; i++)
		mw_stop_hints_note(hints, tracer->queue.stops[i].tid, now_ns);
}

/*
 * A signal's stop ends a batch, so threads that take signals without pause could keep all those
 * behind them waiting. Then each thread is asked in turn. Returns whether that took a stop.
 */
static bool take_in_turn(struct mw_tracer *tracer)
{
	struct mw_stop_queue *queue = &tracer->queue;

	if (!queue->round.count &&
	    queue->cut_count >= MW_MAX(tracer->tree.seized_count, LEAST_CUTS_PER_ROUND))
		MW_MAP_FOREACH (slot, &tracer->tree.tasks)
			MW_VEC_PUSH(&queue->round, (pid_t)slot->key);
	if (!queue->round.count)
		return false;
	while (queue->round.count &&
	       take_stop(tracer, queue->round.items[--queue->round.count]) != BATCH_ENDS)
		;
	queue->cut_count = 0;
	return queue->count;
}

/*
 * The kernel offers stops in a fixed order, so all are taken before any is resumed. But if there
 * were none at the last look, none has waited long, and the first is served at once.
 */
static void take_batch(struct mw_tracer *tracer)
{
	const bool takes_all = tracer->phase == MW_PASSIVE ||
			       (tracer->tree.seized_count != 1 && tracer->queue.count);

	tracer->queue.next = tracer->queue.count = 0;
	if (take_in_turn(tracer))
		return;
	if (uses_hints(tracer)) {
		take_hinted(tracer);
		return;
	}
	tracer->queue.hints.sweep_owed = true;
	tracer->queue.hints.expected.count = 0;
	while (take_stop(tracer, 0) == TOOK_STOP && takes_all)
		;
}

static bool serve_batch(struct mw_tracer *tracer)
{
	if (tracer->queue.next == tracer->queue.count)
		take_batch(tracer);

	bool any = tracer->queue.next < tracer->queue.count;

	if (any && tracer->queue.away_ns)
		mw_attach_charge_wait(tracer, tracer->queue.away_ns);
	tracer->queue.away_ns = 0;
	/* A stop counts as served only afterwards, so that a passive tracer can do it over. */
	for (; tracer->queue.next < tracer->queue.count; tracer->queue.next++) {
		if (tracer->phase == MW_PASSIVE)
			mw_stop_pass(tracer, tracer->queue.stops[tracer->queue.next]);
		else
			mw_stop_handle(tracer, tracer->queue.stops[tracer->queue.next]);
		tracer->queue.is_resumed = false;
	}
	return any;
}

/* Whether the caller has something to attend to. */
static bool has_news(const struct mw_tracer *tracer)
{
	if (tracer->phase == MW_SUSPENDING)
		return tracer->tree.suspended_count >= tracer->tree.seized_count;
	if (tracer->phase == MW_DETACHING)
		return !tracer->tree.seized_count;
	if (tracer->phase == MW_PASSIVE)
		return tracer->job.changed || tracer->source.done;
	return tracer->job.changed || tracer->run.ended || tracer->drain_wanted || !tracer->tick_ns;
}

static bool drains_on_demand(const struct mw_tracer *tracer)
{
	for (size_t i = 0; i < tracer->setup.observers.count; i++)
		if (tracer->setup.observers.items[i]->varies_period)
			return true;
	return false;
}

static uint64_t wake_ns(const struct mw_tracer *tracer, uint64_t deadline_ns)
{
	return uses_hints(tracer)
		       ? MW_MIN(deadline_ns, mw_stop_hints_sweep_ns(&tracer->queue.hints, true))
		       : deadline_ns;
}

static bool serve_until(struct mw_tracer *tracer, uint64_t deadline_ns, bool wakeable)
{
	uint64_t served_ns = 0;

	for (;;) {
		bool served = serve_batch(tracer);
		uint64_t now_ns = mw_now_ns();

		if (served) {
			served_ns = now_ns;
			mw_idle_wait_after_work(&tracer->queue.idle, now_ns);
		}
		if (now_ns >= deadline_ns || has_news(tracer))
			return true;
		if (served || mw_idle_wait_spins(&tracer->queue.idle, now_ns))
			continue;
		/* What the stops set going may have changed how soon the agent needs a drain. */
		if (served_ns && tracer->phase == MW_FOLLOWING && drains_on_demand(tracer))
			return true;
		/* A call that blocks may be waiting for a thread that we hold. */
		if (tracer->lock_waiter_count)
			deadline_ns = MW_MIN(deadline_ns, now_ns + MW_MS);

		uint64_t until_ns = wake_ns(tracer, deadline_ns);

		if (until_ns > now_ns &&
		    !mw_idle_wait_sleep(&tracer->queue.idle, now_ns, until_ns,
					wakeable ? tracer->setup.wake_fds : NULL))
			return false;
	}
}

bool mw_wait_serve(struct mw_tracer *tracer, uint64_t deadline_ns, bool wakeable)
{
	bool undisturbed = serve_until(tracer, deadline_ns, wakeable);

	tracer->queue.away_ns = mw_now_ns();
	return undisturbed;
}

void mw_wait_push(struct mw_stop_queue *queue, struct mw_stop stop)
{
	queue->stops[queue->count++] = stop;
}

pid_t mw_wait_current_tid(const struct mw_stop_queue *queue)
{
	return queue->next < queue->count ? queue->stops[queue->next].tid : 0;
}

bool mw_wait_take_queued(struct mw_stop_queue *queue, pid_t tid, struct mw_stop *stop)
{
	for (size_t i = queue->next + 1; i < queue->count; i++) {
		if (queue->stops[i].tid == tid && WIFSTOPPED(queue->stops[i].status)) {
			*stop = queue->stops[i];
			queue->stops[i] = queue->stops[--queue->count];
			return true;
		}
	}
	return false;
}

bool mw_tracer_has_tasks(const struct mw_tracer *tracer)
{
	siginfo_t info;

	return tracer->queue.next < tracer->queue.count ||
	       waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

void mw_wait_serve_pending(struct mw_tracer *tracer)
{
	for (size_t batches = tracer->tree.seized_count / MW_STOP_BATCH + 1;
	     batches && serve_batch(tracer) && !has_news(tracer); batches--)
		;
	tracer->queue.away_ns = mw_now_ns();
}

void mw_wait_catch_up(struct mw_tracer *tracer)
{
	const uint64_t now_ns = mw_now_ns();

	if (!tracer->attached || !tracer->tree.seized_count || !tracer->queue.away_ns ||
	    now_ns < tracer->queue.away_ns + LONG_ABSENCE_NS)
		return;
	while (mw_now_ns() < now_ns + CATCH_UP_NS && !has_news(tracer))
		mw_wait_serve(tracer, now_ns + CATCH_UP_NS, false);
}

void mw_wait_visit_tasks(struct mw_tracer *tracer, mw_pids *tids,
			 void (*visit)(struct mw_tracer *, struct mw_task *, void *), void *context)
{
	for (size_t i = 0; i < tids->count; i++) {
		if (i && i % VISITS_PER_SLICE == 0)
			for (int batches = BATCHES_PER_SLICE; batches && serve_batch(tracer);
			     batches--)
				;

		struct mw_task *task =
			mw_map_pointer(&tracer->tree.tasks, (uint64_t)tids->items[i]);

		if (task)
			visit(tracer, task, context);
	}
	MW_VEC_FREE(tids);
}

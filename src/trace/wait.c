#include "trace/wait.h"

#include <errno.h>

#include "trace/state.h"
#include "trace/stops.h"

/* Ptrace stops come without WSTOPPED, which would add those of children that we do not trace. */
#define ANY_CHANGE (WEXITED | WNOHANG | __WALL)

static int wait_status(const siginfo_t *info)
{
	if (info->si_code == CLD_EXITED)
		return W_EXITCODE(info->si_status, 0);
	if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
		return W_EXITCODE(0, info->si_status);
	return W_STOPCODE(info->si_status);
}

static bool is_signal_stop(int status)
{
	return WIFSTOPPED(status) && !mw_stop_event(status) && WSTOPSIG(status) != (SIGTRAP | 0x80);
}

/*
 * Taking a signal's stop takes the signal, and it would die with us. So, unless the targets die
 * with us too, such a stop is only looked at. Returns whether there may be more to take.
 */
static bool take_stop(struct mw_tracer *tracer)
{
	siginfo_t info = { 0 };
	bool peek = !tracer->filtered;

	if (waitid(P_ALL, 0, &info, ANY_CHANGE | (peek ? WNOWAIT : 0)) != 0) {
		tracer->source.done |= errno == ECHILD && tracer->phase == MW_PASSIVE;
		return false;
	}

	pid_t tid = info.si_pid;
	bool stays = peek && is_signal_stop(wait_status(&info));

	if (tid && peek && !stays) {
		/* A SIGKILL may have taken the stop's place meanwhile. */
		info.si_pid = 0;
		waitid(P_PID, (id_t)tid, &info, ANY_CHANGE);
	}
	if (info.si_pid)
		mw_wait_push(&tracer->queue, (struct mw_stop){ tid, wait_status(&info) });
	return tid && !stays;
}

/* The kernel offers stops in a fixed order, so all are taken before any is resumed. */
static bool serve_batch(struct mw_tracer *tracer)
{
	if (tracer->queue.next == tracer->queue.count) {
		tracer->queue.next = tracer->queue.count = 0;
		while (take_stop(tracer) && tracer->queue.count < MW_STOP_BATCH &&
		       (tracer->tree.seized_count != 1 || tracer->phase == MW_PASSIVE))
			;
	}

	bool any = tracer->queue.next < tracer->queue.count;

	/* A stop counts as served only afterwards, so that a passive tracer can do it over. */
	for (; tracer->queue.next < tracer->queue.count; tracer->queue.next++) {
		if (tracer->phase == MW_PASSIVE)
			mw_stop_pass(tracer, tracer->queue.stops[tracer->queue.next]);
		else
			mw_stop_handle(tracer, tracer->queue.stops[tracer->queue.next]);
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

bool mw_wait_serve(struct mw_tracer *tracer, uint64_t deadline_ns, bool wakeable)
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
		if (!mw_idle_wait_sleep(&tracer->queue.idle, now_ns, deadline_ns,
					wakeable ? tracer->setup.wake_fds : NULL))
			return false;
	}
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
}

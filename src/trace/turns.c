/*
 * Stops of different threads arrive in no order: one thread can be handed the range that another is
 * still leaving. So one call that changes mappings runs at a time in an address space, as it does
 * inside the kernel, and the others wait at their entry.
 */
#include "trace/state.h"

/* How long a call may keep others waiting, by what its thread is doing. */
#define PATIENCE_ASLEEP_NS (2 * MW_MS)
#define PATIENCE_BLOCKED_NS (200 * MW_MS) /* Most likely on the kernel's lock, or on the disk. */
#define PATIENCE_RUNNING_NS (2 * MW_SECOND)

static bool is_exec(const struct mw_call *call)
{
	return call->sys == MW_SYS_EXECVE || call->sys == MW_SYS_EXECVEAT;
}

static void start(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;
	bool exec = is_exec(&task->call);
	bool takes_turn = !exec && task->call.sys != MW_SYS_MADVISE;

	if (!mw_call_start(tracer, task))
		return;
	task->call_running = true;
	task->call_is_exec = exec;
	++*(exec ? &space->execs_running : &space->calls_running);
	space->releases_running += task->call_releases;
	if (takes_turn) {
		space->in_turn = task;
		space->turn_ns = tracer->start_ns + tracer->setup.feed->now_ns;
	}
}

void mw_turn_enter(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;

	if (!space->in_turn || is_exec(&task->call) || task->call.sys == MW_SYS_MADVISE) {
		start(tracer, task);
		return;
	}
	*(space->waiting ? &space->last_waiting->next_waiting : &space->waiting) = task;
	space->last_waiting = task;
	task->next_waiting = NULL;
	task->waits_turn = true;
	tracer->waiting_count++;
}

static void stop_waiting(struct mw_tracer *tracer, struct mw_traced_space *space,
			 struct mw_task *task)
{
	struct mw_task *before = NULL;

	for (struct mw_task *other = space->waiting; other != task; other = other->next_waiting)
		before = other;
	*(before ? &before->next_waiting : &space->waiting) = task->next_waiting;
	if (space->last_waiting == task)
		space->last_waiting = before;
	task->waits_turn = false;
	tracer->waiting_count--;
}

static void pass_turn(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	space->in_turn = NULL;
	while (space->waiting && !space->in_turn) {
		struct mw_task *task = space->waiting;

		stop_waiting(tracer, space, task);
		/* One that has been killed meanwhile is at its exit stop, which is yet to be
		 * served. */
		if (mw_task_is_at_entry(task))
			start(tracer, task);
	}
}

void mw_turn_leave(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;

	if (task->waits_turn)
		stop_waiting(tracer, space, task);
	if (task->call_running) {
		--*(task->call_is_exec ? &space->execs_running : &space->calls_running);
		space->releases_running -= task->call_releases;
	}
	task->call_running = false;
	if (space->in_turn == task)
		pass_turn(tracer, space);
}

void mw_turn_check(struct mw_tracer *tracer, struct mw_traced_space *space, uint64_t now_ns)
{
	struct mw_status status;

	if (!space->in_turn || now_ns < space->turn_ns + PATIENCE_ASLEEP_NS)
		return;
	if (!space->waiting) {
		if (now_ns > space->turn_ns + 5 * PATIENCE_ASLEEP_NS)
			mw_call_book_early(tracer, space->in_turn);
		return;
	}
	if (!mw_proc_status(space->in_turn->tid, &status) || status.state == 't')
		return;

	uint64_t patience_ns = PATIENCE_ASLEEP_NS;

	if (status.state == 'R')
		patience_ns = PATIENCE_RUNNING_NS;
	else if (status.state == 'D' && !space->calls_block)
		patience_ns = PATIENCE_BLOCKED_NS;
	if (now_ns < space->turn_ns + patience_ns)
		return;
	space->calls_block |= status.state == 'D';
	mw_run_mark_inexact(tracer);
	mw_feed_warn(
		tracer->setup.feed, space->target.pid, MW_WARN_OVERLAPPING_CALLS,
		"A memory call blocked, so other threads' calls were let past it. The peak of mapped memory is an estimate.");
	pass_turn(tracer, space);
}

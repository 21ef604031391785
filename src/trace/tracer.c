/* The tracer as a source: its main loop, its start and its end. */
#include <string.h>
#include <sys/ptrace.h>

#include "target/maps.h"
#include "target/proc.h"
#include "trace/clone_exec.h"
#include "trace/state.h"
#include "util/compat.h"

#define TICK_NS (10 * MW_MS)
#define LONGEST_WAIT_NS (5 * MW_MS)
#define QUIET_TICK_NS (50 * MW_MS)
#define PASSIVE_STEP_NS (3600 * MW_SECOND)

/* For good, or until its cgroup fills again. */
static bool is_over(const struct mw_tracer *tracer)
{
	return tracer->run.ended || tracer->cgroup_poll.last;
}

/* The threads of an attach stop at every syscall, and must not wait for the whole of a long tick.
 */
static void serve_if_overdue(struct mw_tracer *tracer, uint64_t *served_ns)
{
	if (!tracer->attached || !tracer->tree.seized_count ||
	    mw_now_ns() < *served_ns + LONGEST_WAIT_NS)
		return;
	mw_wait_catch_up(tracer);
	mw_wait_serve_pending(tracer);
	*served_ns = mw_tracer_clock(tracer);
}

static void tick_measurers(struct mw_tracer *tracer, uint64_t now_ns)
{
	for (size_t i = 0; i < tracer->measurers.count; i++) {
		struct mw_measurer *measurer = tracer->measurers.items[i];

		serve_if_overdue(tracer, &now_ns);
		if (is_over(tracer))
			return;
		if (measurer->tick)
			measurer->tick(measurer, now_ns);
	}
	serve_if_overdue(tracer, &now_ns);
}

static void tick(struct mw_tracer *tracer, uint64_t now_ns)
{
	tracer->tick_ns = now_ns + (mw_tracer_is_quiet(tracer) ? QUIET_TICK_NS : TICK_NS);
	if (tracer->cgroup_poll.last)
		mw_cgroup_poll_tick(tracer, now_ns);
	if (is_over(tracer))
		return;
	MW_SEND(tracer, .kind = MW_EV_TICK);
	mw_clone_adopt_unannounced(tracer, now_ns);
	if (tracer->attached)
		mw_attach_tick(tracer);
	mw_handover_tick(tracer, now_ns);
	tick_measurers(tracer, now_ns);
	if (is_over(tracer))
		return;
	mw_titles_tick(tracer, now_ns);
	mw_left_out_tick(tracer, now_ns);
}

/* Returns when the observers want their next drain. */
static uint64_t drain(struct mw_tracer *tracer, uint64_t now_ns)
{
	uint64_t next_ns = tracer->tick_ns;

	tracer->drain_wanted = false;
	for (size_t i = 0; i < tracer->setup.observers.count; i++) {
		struct mw_observer *observer = tracer->setup.observers.items[i];

		if (!observer->drain)
			continue;
		if (observer->drain(observer, NULL))
			next_ns = now_ns;
		else if (observer->drain_period_ns)
			next_ns = MW_MIN(next_ns, now_ns + observer->drain_period_ns);
	}
	return next_ns;
}

static struct mw_error *step(struct mw_source *source, uint64_t until_ns)
{
	struct mw_tracer *tracer = (struct mw_tracer *)source;

	(void)until_ns;
	tracer->job.changed = false;
	if (tracer->phase == MW_PASSIVE) {
		mw_wait_serve(tracer, mw_now_ns() + (tracer->attached ? TICK_NS : PASSIVE_STEP_NS),
			      true);
		return NULL;
	}
	for (bool undisturbed = true; undisturbed && !tracer->run.ended && !tracer->job.changed;) {
		uint64_t now_ns = mw_tracer_clock(tracer);

		for (size_t i = 0; i < tracer->tree.spaces.count; i++)
			mw_mapping_lock_check(tracer, tracer->tree.spaces.items[i], now_ns);
		if (now_ns >= tracer->tick_ns) {
			tick(tracer, now_ns);
			break;
		}

		uint64_t deadline_ns = drain(tracer, now_ns);

		mw_wait_catch_up(tracer);
		undisturbed = mw_wait_serve(tracer, deadline_ns, true);
	}
	source->done = tracer->run.ended;
	return NULL;
}

static void destroy(struct mw_source *source)
{
	struct mw_tracer *tracer = (struct mw_tracer *)source;

	mw_tree_release(tracer);
	mw_left_out_release(&tracer->left_out);
	mw_titles_release(&tracer->titles);
	mw_poll_release(&tracer->poll);
	mw_proxy_release(&tracer->proxy);
	MW_VEC_FREE(&tracer->handover.held);
	mw_map_clear(&tracer->syscalls);
	mw_mounts_release(&tracer->fuse_mounts);
	MW_MEASURE(tracer, destroy);
	for (size_t i = 0; i < tracer->measurers.count; i++)
		free(tracer->measurers.items[i]);
	MW_VEC_FREE(&tracer->measurers);
	MW_VEC_FREE(&tracer->run.command);
	free(tracer->run.command_text);
	MW_VEC_FREE(&tracer->queue.round);
	mw_stop_hints_release(&tracer->queue.hints);
	mw_idle_wait_close(&tracer->queue.idle);
	free(tracer);
}

static bool has_own_proc(void)
{
	char text[16] = "";

	return readlink("/proc/self", text, sizeof(text) - 1) > 0 &&
	       strtol(text, NULL, 10) == getpid();
}

struct mw_error *mw_tracer_new(const struct mw_trace_setup *setup, struct mw_tracer **result)
{
	struct mw_idle_wait idle;

	/* Each process costs a descriptor, and each thread may cost several. */
	mw_proc_allow_many_files();

	if (!has_own_proc())
		return mw_error_new(
			0, "mount one for this pid namespace, as unshare --mount-proc does",
			"/proc is missing, or belongs to another pid namespace");

	struct mw_error *error = mw_idle_wait_open(&idle);

	if (error)
		return error;

	struct mw_tracer *tracer = mw_alloc(1, sizeof(*tracer));

	tracer->source = (struct mw_source){ .step = step, .destroy = destroy };
	tracer->setup = *setup;
	for (size_t i = 0; i < setup->observers.count; i++)
		setup->observers.items[i]->index = i;
	tracer->queue.idle = idle;
	mw_stop_hints_init(&tracer->queue.hints);
	tracer->page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
	tracer->max_map_count = mw_proc_max_map_count();
	mw_poll_init(&tracer->poll);
	mw_left_out_init(&tracer->left_out);
	mw_titles_init(&tracer->titles);
	mw_syscalls_index(&tracer->syscalls);
	*result = tracer;
	return NULL;
}

struct mw_source *mw_tracer_source(struct mw_tracer *tracer)
{
	return &tracer->source;
}

void mw_tracer_adopt(struct mw_tracer *tracer, const struct mw_launch *launch)
{
	tracer->exact = true;
	tracer->filtered = launch->filtered;
	tracer->filter_tag = mw_filter_tag(getpid());
	tracer->job.command_pid = launch->pid;
	/* Somebody waits for a command. An attach may last for days, on a server that has other
	 * work. */
	mw_idle_wait_use_spare_cpu(&tracer->queue.idle);
	/* Should memory run out on the way, the command is resumed from the stop that it is in. */
	mw_wait_push(&tracer->queue,
		     (struct mw_stop){ launch->pid, W_STOPCODE(PTRACE_EVENT_EXEC << 8 | SIGTRAP) });
	mw_run_begin(tracer, MW_SOURCE_RUN, launch->pid, launch->argv);
	if (launch->passes_mprotect)
		mw_write_access_enable(tracer);
	if (launch->filter_refusal)
		mw_feed_warn(
			tracer->setup.feed, 0, MW_WARN_NO_SECCOMP,
			"The seccomp filter was refused (%s), so the command stopped at every syscall. The figures are the same, but it ran slower.",
			strerror(launch->filter_refusal));

	struct mw_traced_process *process = mw_process_add(tracer, launch->pid, NULL, getpid(), 0);

	process->exec_path = mw_strdup(launch->argv[0]);
	mw_process_make_root(tracer, process);
}

void mw_tracer_refresh(struct mw_tracer *tracer, bool thorough)
{
	uint64_t start_ns = mw_tracer_clock(tracer);

	if (tracer->cgroup_poll.last)
		return;
	if (!thorough) {
		mw_poll_thread_names(tracer, start_ns);
		return;
	}
	for (size_t i = 0; i < tracer->tree.spaces.count; i++)
		mw_traced_space_drain(tracer, tracer->tree.spaces.items[i]);
	if (tracer->attached && !(tracer->exact && tracer->attach.holds_tasks))
		mw_poll_maps(tracer, true);
	mw_tree_name_threads(tracer);
	MW_MEASURE(tracer, refresh);
	mw_titles_refresh(tracer);
	mw_left_out_look(tracer);
}

void mw_tracer_finish(struct mw_tracer *tracer)
{
	if (tracer->attached) {
		mw_cgroup_settle_exit(tracer, true);
		mw_attach_leave(tracer, true);
		mw_poll_processes(tracer);
		mw_cgroup_poll_now(tracer);
		mw_cgroup_settle_exit(tracer, true);
	}
	if (!tracer->run.ended)
		mw_tracer_refresh(tracer, true);
	mw_tree_send_end(tracer, NULL);
	if (tracer->filtered && tracer->tree.spaces.count)
		mw_feed_warn(
			tracer->setup.feed, 0, MW_WARN_STILL_RUNNING,
			"%zu of the command's descendants outlived it. They run on unmeasured, but stay traced; --no-seccomp would let them go.",
			tracer->tree.processes.count);
	mw_tracer_go_passive(tracer);
	mw_tree_release(tracer);
}

void mw_tracer_go_passive(struct mw_tracer *tracer)
{
	if (tracer->phase == MW_PASSIVE)
		return;
	tracer->phase = MW_PASSIVE;
	tracer->source.done = false;
	tracer->lock_waiter_count = 0;
	/* Looking for one allocates, and a daemon that stays is not worth a processor. */
	mw_idle_wait_leave_spare_cpu(&tracer->queue.idle);

	/* The stop that was being served is served again, unless that could swallow a signal. */
	if (mw_wait_current_tid(&tracer->queue) && tracer->queue.is_resumed)
		tracer->queue.next++;

	pid_t current = mw_wait_current_tid(&tracer->queue);

	MW_MAP_FOREACH (slot, &tracer->tree.tasks) {
		const struct mw_task *task = slot->pointer;

		if (task->held && task->tid != current)
			mw_proxy_restart(tracer, task->tid, PTRACE_CONT, 0);
	}
	MW_MAP_FOREACH (slot, &tracer->tree.unannounced)
		ptrace(PTRACE_CONT, (pid_t)slot->key, 0, 0);
	/* An agent must learn that nobody drains its ring any more. */
	for (size_t i = 0; i < tracer->tree.spaces.count; i++) {
		struct mw_traced_space *space = tracer->tree.spaces.items[i];
		bool begun = space->begun;

		space->begun = false;
		if (begun)
			MW_NOTIFY(tracer, end, &space->target);
	}
}

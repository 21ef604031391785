#include "trace/proc_poll.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>

#include "target/proc.h"
#include "trace/state.h"

#define MAPS_PERIOD_NS (250 * MW_MS)
#define PROCESSES_PERIOD_NS (50 * MW_MS)
#define QUIET_PROCESSES_PERIOD_NS (200 * MW_MS)

void mw_poll_init(struct mw_proc_poll *poll)
{
	*poll = (struct mw_proc_poll){ .maps_time = { 100, 5 * MW_MS, 0 },
				       .processes_time = { 200, 2 * MW_MS, 0 } };
}

void mw_poll_release(struct mw_proc_poll *poll)
{
	mw_map_clear(&poll->existing_children);
}

static bool is_living(pid_t tid)
{
	struct mw_status status;

	return mw_proc_status(tid, &status) && status.has_memory;
}

static bool add_thread(struct mw_tracer *tracer, struct mw_traced_process *process, pid_t tid)
{
	struct mw_traced_space *space = process->space;

	/* The first thread stays listed after it has ended, and any other for a moment. */
	if (!is_living(tid))
		return false;

	struct mw_task *task = mw_task_add(tracer, process, tid);

	/* One that cannot be seized has ended, or is ours already and about to be announced. */
	if (tracer->attach.holds_tasks && mw_attach_seize(tracer, task) != 0) {
		mw_task_remove(tracer, task);
		return false;
	}
	if (space->begun) {
		mw_task_announce(tracer, task);
		MW_NOTIFY(tracer, thread, &space->target, tid, true);
	}
	return true;
}

bool mw_poll_threads(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	mw_pids tids = { 0 };
	struct mw_map listed = { 0 };
	bool found = false;

	mw_proc_threads(process->pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		mw_map_put(&listed, (uint64_t)tids.items[i]);
		if (!mw_map_find(&tracer->tree.tasks, (uint64_t)tids.items[i]))
			found |= add_thread(tracer, process, tids.items[i]);
	}
	for (struct mw_task *task = process->tasks, *next; task; task = next) {
		next = task->next;
		if (!task->seized && !(task->exiting && tracer->attach.holds_tasks) &&
		    (task->tid == process->pid || !mw_map_find(&listed, (uint64_t)task->tid)) &&
		    !is_living(task->tid))
			mw_task_remove(tracer, task);
	}
	mw_map_clear(&listed);
	MW_VEC_FREE(&tids);
	return found;
}

bool mw_poll_all_threads(struct mw_tracer *tracer)
{
	bool found = false;

	MW_MAP_FOREACH (slot, &tracer->tree.processes)
		if (((struct mw_traced_process *)slot->pointer)->space)
			found |= mw_poll_threads(tracer, slot->pointer);
	return found;
}

static void list_children(const struct mw_traced_process *process, mw_pids *children)
{
	for (const struct mw_task *task = process->tasks; task; task = task->next)
		mw_proc_children(task->tid, children);
}

void mw_poll_note_existing_children(struct mw_tracer *tracer,
				    const struct mw_traced_process *process)
{
	mw_pids children = { 0 };

	list_children(process, &children);
	for (size_t i = 0; i < children.count; i++)
		mw_map_put(&tracer->poll.existing_children, (uint64_t)children.items[i]);
	MW_VEC_FREE(&children);
}

static void poll_maps(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	space->mappings.untraced_gap = true;
	mw_mappings_resync(
		tracer, space,
		&(struct mw_cause){ .stack = mw_tracer_label(tracer, MW_LABEL_NOT_TRACED) });
}

static void begin_running(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	mw_mappings_load(tracer, space, MW_LABEL_NOT_TRACED);
	if (!tracer->attach.observing)
		return;
	mw_traced_space_begin(tracer, space, NULL, 0);
	mw_traced_space_announce(tracer, space);
}

static void add_child(struct mw_tracer *tracer, struct mw_traced_process *parent, pid_t pid)
{
	struct mw_status status;

	/* One that is ours already is about to be announced. */
	if (!mw_proc_status(pid, &status) || !status.has_memory || status.tracer == getpid())
		return;
	/* The child of a vfork has nothing of its own until it executes. */
	if (syscall(SYS_kcmp, parent->space->target.tid, pid, KCMP_VM, 0, 0) == 0)
		return;

	bool copy = tracer->attach.observing && parent->space->begun &&
		    mw_proc_stack_start(pid) == parent->space->mappings.stack_start;

	mw_traced_space_drain(tracer, parent->space);

	struct mw_traced_process *child =
		mw_process_add(tracer, pid, parent, parent->pid, copy ? MW_F_FORKED : 0);

	mw_poll_threads(tracer, child);
	if (copy) {
		poll_maps(tracer, child->space);
		MW_NOTIFY(tracer, fork, &parent->space->target, &child->space->target, 0);
		mw_traced_space_announce(tracer, child->space);
	} else {
		begin_running(tracer, child->space);
	}
}

static void find_children(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	mw_pids children = { 0 };

	if (process->space && !tracer->setup.options->no_children)
		list_children(process, &children);
	for (size_t i = 0; i < children.count; i++)
		if (!mw_map_find(&tracer->tree.processes, (uint64_t)children.items[i]) &&
		    !mw_map_find(&tracer->poll.existing_children, (uint64_t)children.items[i]))
			add_child(tracer, process, children.items[i]);
	MW_VEC_FREE(&children);
}

/* Whether ptrace will tell of its children and of its end. */
static bool is_traced(const struct mw_tracer *tracer, const struct mw_traced_process *process)
{
	for (const struct mw_task *task = process->tasks; task; task = task->next)
		if (task->seized || (task->exiting && tracer->attach.holds_tasks))
			return true;
	return false;
}

static void poll_process(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	if (!process->space)
		return;
	if (!is_traced(tracer, process) &&
	    mw_proc_start_ticks(process->pid) != process->start_ticks) {
		mw_process_exit(tracer, process, NULL);
		return;
	}
	mw_poll_threads(tracer, process);
	if (is_traced(tracer, process))
		return;
	/* While another thread than the first executes, for a moment none seems to live. */
	if (!process->tasks && !mw_poll_threads(tracer, process)) {
		mw_process_exit(tracer, process, NULL);
		return;
	}

	uint64_t stack_start = mw_proc_stack_start(process->space->target.tid);

	if (stack_start && stack_start != process->space->mappings.stack_start) {
		mw_process_exec(tracer, process);
		begin_running(tracer, process->space);
	}
	find_children(tracer, process);
}

/* The visitor may add processes, and remove the one that it is given. */
static void each_process(struct mw_tracer *tracer,
			 void (*visit)(struct mw_tracer *, struct mw_traced_process *))
{
	mw_pids pids = { 0 };

	MW_MAP_FOREACH (slot, &tracer->tree.processes)
		MW_VEC_PUSH(&pids, (pid_t)slot->key);
	for (size_t i = 0; i < pids.count && !tracer->run.ended; i++)
		visit(tracer, mw_map_pointer(&tracer->tree.processes, (uint64_t)pids.items[i]));
	MW_VEC_FREE(&pids);
}

void mw_poll_processes(struct mw_tracer *tracer)
{
	each_process(tracer, poll_process);
}

void mw_poll_children(struct mw_tracer *tracer)
{
	each_process(tracer, find_children);
}

/* A change of size is looked into at once; one of protection alone, now and then. */
void mw_poll_maps(struct mw_tracer *tracer, bool all)
{
	for (size_t i = 0; i < tracer->tree.spaces.count; i++) {
		struct mw_traced_space *space = tracer->tree.spaces.items[i];
		struct mw_statm statm;

		if (!mw_tracer_read_statm(tracer, &space->target, &statm)) {
			tracer->poll.next_processes_ns = 0;
			continue;
		}
		if (space->lock.calls_running ||
		    (!all && statm.size_bytes == mw_core_mapped_bytes(tracer->setup.feed->core,
								      space->target.pid)))
			continue;
		if (mw_proc_stack_start(space->target.tid) == space->mappings.stack_start)
			poll_maps(tracer, space);
		else
			tracer->poll.next_processes_ns = 0;
	}
}

void mw_poll_tick(struct mw_tracer *tracer, uint64_t now_ns)
{
	if (!tracer->exact && mw_time_budget_left(&tracer->poll.maps_time, now_ns)) {
		bool all = now_ns >= tracer->poll.next_maps_ns;

		mw_poll_maps(tracer, all);
		if (all)
			tracer->poll.next_maps_ns = now_ns + MAPS_PERIOD_NS;
		mw_time_budget_spend(&tracer->poll.maps_time, now_ns, mw_now_ns() - now_ns);
	}
	now_ns = mw_now_ns();
	if (now_ns >= tracer->poll.next_processes_ns &&
	    mw_time_budget_left(&tracer->poll.processes_time, now_ns)) {
		mw_poll_processes(tracer);
		tracer->poll.next_processes_ns =
			now_ns + (mw_tracer_is_quiet(tracer) ? QUIET_PROCESSES_PERIOD_NS
							     : PROCESSES_PERIOD_NS);
		mw_time_budget_spend(&tracer->poll.processes_time, now_ns, mw_now_ns() - now_ns);
	}
}

void mw_poll_thread_names(struct mw_tracer *tracer, uint64_t now_ns)
{
	if (!mw_time_budget_left(&tracer->poll.processes_time, now_ns))
		return;
	mw_tree_name_threads(tracer);
	mw_time_budget_spend(&tracer->poll.processes_time, now_ns, mw_now_ns() - now_ns);
}

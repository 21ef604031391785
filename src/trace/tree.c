#include "trace/tree.h"

#include <string.h>
#include <sys/wait.h>

#include "target/proc.h"
#include "trace/state.h"

struct mw_task *mw_task_add(struct mw_tracer *tracer, struct mw_traced_process *process, pid_t tid)
{
	struct mw_task *task = mw_alloc(1, sizeof(*task));

	mw_passed_brk_withdraw(tracer);
	*task = (struct mw_task){ .tid = tid, .process = process, .next = process->tasks };
	mw_map_put(&tracer->tree.tasks, (uint64_t)tid)->pointer = task;
	if (task->next)
		task->next->previous = task;
	process->tasks = task;
	if (process->space) {
		process->space->task_count++;
		if (!process->space->living_count++)
			process->space->target.tid = tid;
	}
	return task;
}

void mw_task_set_seized(struct mw_tracer *tracer, struct mw_task *task, bool seized)
{
	tracer->tree.seized_count += (size_t)seized - (size_t)task->seized;
	task->seized = seized;
}

/* Says that the task exists, and again whenever its name has changed. */
void mw_task_announce(struct mw_tracer *tracer, struct mw_task *task)
{
	if (!task->process->space)
		return;

	MW_FREED char *comm = mw_proc_comm(task->tid);

	if (!comm)
		return;

	mw_string_id name = mw_tracer_transient(tracer, comm);

	if (name != task->name)
		MW_SEND(tracer, .kind = MW_EV_THREAD, .pid = task->process->pid, .tid = task->tid,
			.detail = name);
	task->name = name;
}

mw_pids mw_tree_pids(const struct mw_tracee_tree *tree)
{
	mw_pids pids = { 0 };

	MW_MAP_FOREACH (slot, &tree->processes)
		MW_VEC_PUSH(&pids, (pid_t)slot->key);
	return pids;
}

void mw_tree_name_threads(struct mw_tracer *tracer)
{
	MW_MAP_FOREACH (slot, &tracer->tree.tasks)
		mw_task_announce(tracer, slot->pointer);
}

/* /proc shows nothing of an address space through a thread that has left it. */
static void choose_reader(struct mw_traced_space *space)
{
	for (const struct mw_traced_process *user = space->users; user; user = user->next_user) {
		const struct mw_task *oldest = NULL;

		for (const struct mw_task *task = user->tasks; task; task = task->next)
			if (!task->exiting)
				oldest = task;
		if (oldest) {
			space->target.tid = oldest->tid;
			return;
		}
	}
}

void mw_task_mark_exiting(struct mw_task *task)
{
	struct mw_traced_space *space = task->process->space;

	if (task->exiting)
		return;
	task->exiting = true;
	if (space && --space->living_count && space->target.tid == task->tid)
		choose_reader(space);
}

void mw_task_remove(struct mw_tracer *tracer, struct mw_task *task)
{
	struct mw_traced_process *process = task->process;
	struct mw_traced_space *space = process->space;

	mw_task_mark_exiting(task);
	if (space) {
		mw_mapping_lock_leave(tracer, task);
		if (space->begun)
			MW_NOTIFY(tracer, thread, &space->target, task->tid, false);
		MW_SEND(tracer, .kind = MW_EV_THREAD, .flags = MW_F_GONE, .pid = process->pid,
			.tid = task->tid, .detail = task->name);
		space->task_count--;
	}
	mw_task_set_seized(tracer, task, false);
	tracer->tree.suspended_count -= task->suspended;
	*(task->previous ? &task->previous->next : &process->tasks) = task->next;
	if (task->next)
		task->next->previous = task->previous;
	mw_map_remove(&tracer->tree.tasks, (uint64_t)task->tid);
	free(task);
}

static void enter_new_space(struct mw_tracer *tracer, struct mw_traced_process *process,
			    struct mw_traced_space *original)
{
	struct mw_traced_space *space = mw_alloc(1, sizeof(*space));

	space->target =
		(struct mw_target){ .pid = process->pid,
				    .states =
					    mw_alloc(tracer->setup.observers.count, sizeof(void *)),
				    .tid = process->pid,
				    .idle = &tracer->queue.idle,
				    .attached = tracer->attached,
				    .filtered = tracer->filtered,
				    .lacks_sandbox = tracer->filtered && !tracer->saw_sandbox };
	space->users = process;
	space->statm = (struct mw_statm_file){ .fd = -1, .page_bytes = tracer->page_bytes };
	space->measurer_states = mw_alloc(tracer->measurers.count, sizeof(void *));
	for (size_t i = 0; i < tracer->measurers.count; i++)
		space->measurer_states[i] =
			mw_alloc(tracer->measurers.items[i]->target_state_bytes, 1);
	if (original) {
		space->target.image = mw_image_fork(original->target.image, process->pid);
		space->target.sanitized = original->target.sanitized;
		space->mappings = original->mappings;
		space->mappings.unsettled_bytes = 0;
		MW_MEASURE(tracer, fork, &original->target, &space->target);
	} else {
		space->target.image = mw_image_new(tracer->setup.modules, process->pid);
	}
	space->index = tracer->tree.spaces.count;
	MW_VEC_PUSH(&tracer->tree.spaces, space);
	process->space = space;
}

static void free_space(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	struct mw_traced_space *last = tracer->tree.spaces.items[--tracer->tree.spaces.count];

	last->index = space->index;
	tracer->tree.spaces.items[last->index] = last;
	if (space == tracer->passed_brk.space)
		mw_passed_brk_withdraw(tracer);
	MW_MEASURE(tracer, end, &space->target);
	if (space->begun)
		MW_NOTIFY(tracer, end, &space->target);
	mw_image_free(space->target.image);
	free(space->target.states);
	for (size_t i = 0; i < tracer->measurers.count; i++)
		free(space->measurer_states[i]);
	free(space->measurer_states);
	mw_statm_close(&space->statm);
	free(space);
}

/* The process must have no tasks left. */
static void leave_space(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	struct mw_traced_space *space = process->space;
	struct mw_traced_process **link = &space->users;

	while (*link != process)
		link = &(*link)->next_user;
	*link = process->next_user;
	process->next_user = NULL;
	process->space = NULL;
	if (space->users)
		space->target.pid = space->users->pid;
	else
		free_space(tracer, space);
}

void mw_traced_space_drain(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	if (space && space->begun)
		MW_NOTIFY(tracer, drain, &space->target);
}

void mw_traced_space_before_end(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	struct mw_statm statm;

	mw_passed_brk_catch_up(tracer, space);
	/* A kill may have forestalled the last munmap, which stays recorded. */
	if (space->mappings.unsettled_bytes)
		space->mappings.size_gap_bytes = (int64_t)space->mappings.unsettled_bytes;
	space->mappings.unsettled_bytes = 0;
	space->mappings.access.unsettled_bytes = 0;
	if (!mw_tracer_read_statm(tracer, &space->target, &statm))
		return;
	mw_mappings_verify(tracer, space, statm.size_bytes);
	mw_write_access_before_end(tracer, space, &statm);
	mw_tracer_before_release(tracer, &space->target, statm.rss_bytes, UINT64_MAX);
	if (space->begun)
		MW_NOTIFY(tracer, before_end, &space->target);
	MW_MEASURE(tracer, before_end, &space->target, statm.rss_bytes);
}

void mw_traced_space_release_files(struct mw_tracer *tracer, const struct mw_task *last)
{
	mw_traced_space_drain(tracer, last->process->space);
	if (last->process->root && !tracer->attached)
		mw_modules_keep_open(tracer->setup.modules);
	mw_image_release_files(last->process->space->target.image, last->tid);
}

void mw_traced_space_announce(struct mw_tracer *tracer, struct mw_traced_space *space)
{
	space->begun = true;
	for (const struct mw_traced_process *user = space->users; user; user = user->next_user) {
		for (struct mw_task *task = user->tasks; task; task = task->next) {
			if (!task->name)
				mw_task_announce(tracer, task);
			if (!task->exiting)
				MW_NOTIFY(tracer, thread, &space->target, task->tid, true);
		}
	}
}

void mw_traced_space_begin(struct mw_tracer *tracer, struct mw_traced_space *space,
			   const pid_t *stopped, size_t count)
{
	MW_NOTIFY(tracer, begin, &space->target, stopped, count);
}

static struct mw_traced_process *new_process(struct mw_tracer *tracer, pid_t pid)
{
	struct mw_traced_process *process = mw_alloc(1, sizeof(*process));

	process->pid = pid;
	if (tracer->attached) {
		process->start_ticks = mw_proc_start_ticks(pid);
		process->entered_ticks =
			mw_clock_ns(CLOCK_BOOTTIME) / (MW_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	}
	mw_map_put(&tracer->tree.processes, (uint64_t)pid)->pointer = process;
	return process;
}

struct mw_traced_process *mw_process_add_unmeasured(struct mw_tracer *tracer, pid_t pid)
{
	if (tracer->setup.options->no_children)
		mw_left_out_add(tracer, pid, MW_LEFT_OUT_NO_CHILDREN);
	return new_process(tracer, pid);
}

struct mw_traced_process *mw_process_add(struct mw_tracer *tracer, pid_t pid,
					 const struct mw_traced_process *parent, pid_t parent_pid,
					 uint32_t kinship)
{
	struct mw_traced_process *process = new_process(tracer, pid);
	const struct mw_traced_process *titled =
		mw_map_pointer(&tracer->tree.processes, (uint64_t)parent_pid);

	mw_left_out_remove(&tracer->left_out, pid);
	tracer->run.command.count = 0;
	if (kinship == MW_F_SHARED) {
		struct mw_traced_process **link = &parent->space->users;

		while (*link)
			link = &(*link)->next_user;
		*link = process;
		process->space = parent->space;
	} else if (kinship == MW_F_FORKED) {
		enter_new_space(tracer, process, parent->space);
	} else {
		enter_new_space(tracer, process, NULL);
		mw_run_read_command(tracer, pid);
	}
	/* A copy may lack what its parent marked MADV_DONTFORK; the caller checks before any peak.
	 */
	MW_SEND(tracer, .kind = MW_EV_PROCESS,
		.flags = kinship | (kinship == MW_F_FORKED ? MW_F_MORE : 0), .pid = pid,
		.process.parent = (uint64_t)parent_pid, .values = tracer->run.command.items,
		.value_count = (uint32_t)tracer->run.command.count);
	if (titled)
		mw_title_inherit(tracer, process, titled);
	if (!kinship)
		mw_title_begin(tracer, process, false);
	return process;
}

void mw_process_make_root(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	process->root = true;
	tracer->tree.root_count++;
	MW_MEASURE(tracer, root, process->pid);
}

static void remove_tasks(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	for (struct mw_task *task = process->tasks; task; task = task->next)
		if (process->space && task->held)
			mw_mapping_lock_leave(tracer, task);
	for (struct mw_task *task = process->tasks, *next; task; task = next) {
		next = task->next;
		mw_task_remove(tracer, task);
	}
}

struct mw_task *mw_process_exec(struct mw_tracer *tracer, struct mw_traced_process *process)
{
	mw_traced_space_drain(tracer, process->space);
	remove_tasks(tracer, process);
	if (process->space) {
		leave_space(tracer, process);
		enter_new_space(tracer, process, NULL);
		mw_run_read_command(tracer, process->pid);
		MW_SEND(tracer, .kind = MW_EV_EXEC, .pid = process->pid,
			.values = tracer->run.command.items,
			.value_count = (uint32_t)tracer->run.command.count);
		mw_title_begin(tracer, process, true);
	}
	return mw_task_add(tracer, process, process->pid);
}

static struct mw_event ending(enum mw_event_kind kind, pid_t pid, const int *status)
{
	struct mw_event event = { .kind = kind, .pid = pid };

	if (status) {
		event.flags = MW_F_STATUS;
		event.end.signal = WIFSIGNALED(*status) ? (uint64_t)WTERMSIG(*status) : 0;
		event.end.status = (uint64_t)mw_shell_status(*status);
	}
	return event;
}

void mw_tree_send_end(struct mw_tracer *tracer, const int *status)
{
	struct mw_event event = ending(MW_EV_END, 0, status);

	if (tracer->run.ended)
		return;
	for (size_t i = 0; i < tracer->tree.spaces.count; i++)
		mw_traced_space_drain(tracer, tracer->tree.spaces.items[i]);
	mw_tracer_send(tracer, &event);
	tracer->run.ended = true;
	mw_modules_keep_open(tracer->setup.modules);
}

static void free_process(struct mw_traced_process *process)
{
	free(process->exec_path);
	free(process);
}

void mw_process_exit(struct mw_tracer *tracer, struct mw_traced_process *process, const int *status)
{
	if (process == tracer->cgroup_poll.last)
		return;
	mw_traced_space_drain(tracer, process->space);
	if (process->space)
		MW_MEASURE(tracer, exit, process->pid, status, process->root);
	else if (status)
		mw_left_out_remove(&tracer->left_out, process->pid);
	if (!mw_cgroup_defer_exit(tracer, process, status))
		mw_process_remove(tracer, process, status);
}

void mw_process_remove(struct mw_tracer *tracer, struct mw_traced_process *process,
		       const int *status)
{
	struct mw_event event = ending(MW_EV_EXIT, process->pid, status);

	if (process->root && !--tracer->tree.root_count && !mw_attach_follows_cgroup(tracer))
		mw_tree_send_end(tracer, status);
	remove_tasks(tracer, process);
	if (process->space) {
		leave_space(tracer, process);
		mw_tracer_send(tracer, &event);
	}
	mw_map_remove(&tracer->tree.processes, (uint64_t)process->pid);
	free_process(process);
}

void mw_tree_release(struct mw_tracer *tracer)
{
	while (tracer->tree.spaces.count)
		free_space(tracer, tracer->tree.spaces.items[tracer->tree.spaces.count - 1]);
	MW_MAP_FOREACH (slot, &tracer->tree.tasks)
		free(slot->pointer);
	MW_MAP_FOREACH (slot, &tracer->tree.processes)
		free_process(slot->pointer);
	MW_VEC_FREE(&tracer->tree.spaces);
	mw_map_clear(&tracer->tree.tasks);
	mw_map_clear(&tracer->tree.processes);
	mw_map_clear(&tracer->tree.unannounced);
}

#include "import/strace_tasks.h"

#include "import/strace_memory.h"
#include "util/vec.h"

#define MOST_ARGUMENTS 4096

struct process {
	int32_t pid;
	size_t task_count;   /* That refer to it. */
	size_t thread_count; /* That have not ended. */
	bool has_parent, ended;
	struct mw_strace_space *space;
};

/* It stays after its end until strace says that it is gone, because its last lines may follow. */
struct task {
	int32_t key; /* The id that its lines have, which may be none. */
	int32_t tid;
	bool ended;
	struct process *process;
};

struct mw_strace_tasks {
	const struct mw_feed *feed;
	struct mw_strace_gaps *gaps;
	struct mw_strace_memory memory;
	struct mw_map tasks; /* key -> struct task */
	struct task *recent;
	struct process *attached; /* strace attached to several of its threads. */
	uint64_t unmet_threads;
	size_t live_roots;
	bool any_task, run_ended;
	/* The exit of the last process with no parent. It ends the run, unless another turns up. */
	struct mw_event last_exit;
	MW_VEC(uint64_t) command;
};

struct mw_strace_tasks *mw_strace_tasks_new(const struct mw_feed *feed, struct mw_strace_gaps *gaps)
{
	struct mw_strace_tasks *tasks = mw_alloc(1, sizeof(*tasks));

	tasks->feed = feed;
	tasks->gaps = gaps;
	mw_strace_memory_init(&tasks->memory, feed, gaps);
	return tasks;
}

static void free_task(struct mw_strace_tasks *tasks, struct task *task)
{
	if (!--task->process->task_count) {
		if (tasks->attached == task->process)
			tasks->attached = NULL;
		mw_strace_space_leave(task->process->space);
		free(task->process);
	}
	if (tasks->recent == task)
		tasks->recent = NULL;
	free(task);
}

void mw_strace_tasks_free(struct mw_strace_tasks *tasks)
{
	if (!tasks)
		return;
	MW_MAP_FOREACH (slot, &tasks->tasks)
		free_task(tasks, slot->pointer);
	mw_map_clear(&tasks->tasks);
	mw_strace_memory_clear(&tasks->memory);
	MW_VEC_FREE(&tasks->command);
	free(tasks);
}

static void put(const struct mw_strace_tasks *tasks, const struct mw_event *event)
{
	mw_sink_put(tasks->feed->sink, event);
}

static bool is_exec(const struct mw_strace_record *record)
{
	return record->call.kind == MW_STRACE_EXEC && record->call.outcome == MW_STRACE_SUCCEEDED;
}

/* Gives the event the arguments of an execve as its values. */
static void add_command(struct mw_strace_tasks *tasks, const struct mw_strace_record *record,
			struct mw_event *event)
{
	struct mw_slice text = mw_chars_slice(&record->text);

	if (!is_exec(record) || !record->call.detail_at)
		return;
	text.at += record->call.detail_at;
	tasks->command.count = 0;
	while (mw_slice_take(&text, "\"") && tasks->command.count < MOST_ARGUMENTS) {
		MW_FREED char *start = mw_strace_take_escaped(&text, "\"");
		MW_FREED char *shown =
			mw_format("%s%s", start, mw_slice_take(&text, "...") ? "..." : "");

		MW_VEC_PUSH(&tasks->command, mw_stacks_add_string(tasks->feed->stacks, shown));
		mw_slice_take(&text, ", ");
	}
	event->values = tasks->command.items;
	event->value_count = (uint32_t)tasks->command.count;
}

void mw_strace_tasks_begin(struct mw_strace_tasks *tasks, const struct mw_strace_record *first,
			   bool has_clock, uint64_t wall_ns)
{
	static const enum mw_metric metrics[] = { MW_MAPPED, MW_WRITABLE, MW_BRK };
	struct mw_event event = { .kind = MW_EV_BEGIN,
				  .flags = has_clock ? 0 : MW_F_NO_CLOCK,
				  .begin = { MW_SOURCE_STRACE, tasks->gaps->page_bytes, wall_ns } };

	if (first)
		add_command(tasks, first, &event);
	put(tasks, &event);
	for (size_t i = 0; i < MW_COUNT(metrics); i++)
		put(tasks, &(struct mw_event){ .kind = MW_EV_MEASURE, .metric = metrics[i] });
}

static void flush_last_exit(struct mw_strace_tasks *tasks, bool ends_run)
{
	struct mw_event event = tasks->last_exit;

	if (event.kind != MW_EV_EXIT)
		return;
	if (ends_run) {
		event.kind = MW_EV_END;
		put(tasks, &event);
		tasks->run_ended = true;
	}
	put(tasks, &tasks->last_exit);
	tasks->last_exit = (struct mw_event){ 0 };
}

/* `how` is NULL when the log does not show the end. */
static void end_process(struct mw_strace_tasks *tasks, struct process *process,
			const struct mw_strace_call *how, struct mw_event event)
{
	if (process->ended)
		return;
	process->ended = true;
	flush_last_exit(tasks, true);
	event.kind = MW_EV_EXIT;
	event.pid = event.tid = process->pid;
	if (how && (how->outcome == MW_STRACE_SUCCEEDED || how->kind < MW_STRACE_TASK_END)) {
		event.flags = MW_F_STATUS;
		event.end.status = (uint64_t)how->status;
		event.end.signal = (uint64_t)how->signal;
	}
	if (!process->has_parent && !--tasks->live_roots && !tasks->run_ended) {
		event.origin = NULL;
		tasks->last_exit = event;
	} else {
		put(tasks, &event);
	}
}

static void end_thread(struct mw_strace_tasks *tasks, struct task *task,
		       const struct mw_strace_call *how, struct mw_event event)
{
	struct process *process = task->process;

	if (task->ended)
		return;
	task->ended = true;
	if (!--process->thread_count) {
		end_process(tasks, process, how, event);
	} else if (!process->ended) {
		event.kind = MW_EV_THREAD;
		event.flags = MW_F_GONE;
		event.pid = process->pid;
		event.tid = task->tid;
		put(tasks, &event);
	}
}

/* The kernel reports the end of a process's first thread only after all the others'. */
static void remove_task(struct mw_strace_tasks *tasks, struct task *task,
			const struct mw_strace_call *how, struct mw_event event)
{
	if (task->tid == task->process->pid)
		end_process(tasks, task->process, how, event);
	end_thread(tasks, task, how, event);
	mw_map_remove(&tasks->tasks, (uint64_t)task->key);
	free_task(tasks, task);
}

static struct task *add_task(struct mw_strace_tasks *tasks, int32_t key, int32_t tid,
			     struct process *process)
{
	struct task *task = mw_alloc(1, sizeof(*task));

	*task = (struct task){ .key = key, .tid = tid, .process = process };
	process->task_count++;
	process->thread_count++;
	mw_map_put(&tasks->tasks, (uint64_t)key)->pointer = task;
	tasks->any_task = true;
	return task;
}

/* event is the MW_EV_PROCESS to be, with the flags of its space. */
static struct process *add_process(struct mw_strace_tasks *tasks, int32_t pid,
				   const struct process *parent, struct mw_event event)
{
	struct process *process = mw_alloc(1, sizeof(*process));

	process->pid = pid;
	process->has_parent = parent != NULL;
	tasks->live_roots += !parent;
	if (parent && event.flags & MW_F_SHARED) {
		process->space = parent->space;
		process->space->users++;
	} else {
		process->space = mw_strace_space_new(parent ? parent->space : NULL);
	}
	event.kind = MW_EV_PROCESS;
	event.pid = event.tid = pid;
	event.process.parent = parent ? (uint64_t)parent->pid : 0;
	put(tasks, &event);
	return process;
}

/* A task that no clone in the log has announced. */
static struct task *meet_task(struct mw_strace_tasks *tasks, const struct mw_strace_record *record,
			      const struct mw_strace_ids *ids, struct mw_event event)
{
	int32_t tid = record->tid ? record->tid : ids->first;
	bool is_first = !tasks->any_task;

	flush_last_exit(tasks, false);
	if (tasks->attached && tasks->unmet_threads && !tasks->attached->ended) {
		tasks->unmet_threads--;
		return add_task(tasks, record->tid, tid, tasks->attached);
	}
	tasks->gaps->unborn_tasks += !is_first;
	add_command(tasks, record, &event);
	if (!is_first || ids->thread_count < 2)
		return add_task(tasks, record->tid, tid, add_process(tasks, tid, NULL, event));

	/* The first thread holds the process open, whether or not it makes a call. */
	tasks->attached = add_process(tasks, ids->first, NULL, event);
	tasks->unmet_threads = ids->thread_count - 1;

	struct task *leader =
		add_task(tasks, ids->began_bare ? 0 : ids->first, ids->first, tasks->attached);

	if (leader->key == record->tid)
		return leader;
	tasks->unmet_threads--;
	return add_task(tasks, record->tid, tid, tasks->attached);
}

static struct task *find_task(struct mw_strace_tasks *tasks, int32_t key)
{
	if (tasks->recent && tasks->recent->key == key)
		return tasks->recent;
	tasks->recent = mw_map_pointer(&tasks->tasks, (uint64_t)key);

	/* A line with no id, once the first task is gone, is that of the one survivor. */
	if (!tasks->recent && !key && tasks->tasks.count == 1)
		return mw_map_next(&tasks->tasks, NULL)->pointer;
	return tasks->recent;
}

static void clone_task(struct mw_strace_tasks *tasks, const struct task *parent,
		       const struct mw_strace_call *call, struct mw_event event)
{
	int32_t tid = (int32_t)call->result;
	struct task *earlier = find_task(tasks, tid);
	struct process *process = parent->process;

	if (!tid || tid == parent->tid || tid == process->pid || earlier == parent)
		return;
	if (earlier)
		remove_task(tasks, earlier, NULL, event);
	if (call->makes_thread) {
		event.kind = MW_EV_THREAD;
		event.tid = tid;
		put(tasks, &event);
	} else {
		event.flags = call->flags;
		process = add_process(tasks, tid, process, event);
	}
	add_task(tasks, tid, tid, process);
}

static void exec_task(struct mw_strace_tasks *tasks, struct task *task,
		      const struct mw_strace_record *record, struct mw_event event)
{
	mw_strace_space_leave(task->process->space);
	task->process->space = mw_strace_space_new(NULL);
	event.kind = MW_EV_EXEC;
	add_command(tasks, record, &event);
	put(tasks, &event);
}

static void apply_call(struct mw_strace_tasks *tasks, struct task *task,
		       const struct mw_strace_record *record, struct mw_event *event)
{
	const struct mw_strace_call *call = &record->call;

	if (call->kind == MW_STRACE_EXIT_GROUP) {
		/* With files in no order, another thread's exit may come too early. */
		if (!tasks->gaps->unordered_set || task->tid == task->process->pid)
			end_process(tasks, task->process, call, *event);
		end_thread(tasks, task, call, *event);
	} else if (call->kind == MW_STRACE_EXIT_THREAD) {
		end_thread(tasks, task, call, *event);
	} else if (call->kind == MW_STRACE_CLONE && call->outcome == MW_STRACE_SUCCEEDED) {
		clone_task(tasks, task, call, *event);
	} else if (is_exec(record)) {
		exec_task(tasks, task, record, *event);
	} else {
		if (mw_strace_memory_is_new(&tasks->memory, task->process->space, call)) {
			tasks->gaps->unseen_execs++;
			exec_task(tasks, task, record, *event);
		}
		mw_strace_memory_apply(&tasks->memory, task->process->space, record, event);
	}
}

/* The task that makes a call; an id that makes one after its own end has been used again. */
static struct task *caller_of(struct mw_strace_tasks *tasks, const struct mw_strace_record *record,
			      const struct mw_strace_ids *ids, const struct mw_event *event)
{
	struct task *task = find_task(tasks, record->tid);

	/* A thread that execs takes the id of the first, even if that has ended. */
	if (task && task->ended && !task->process->ended && is_exec(record)) {
		task->ended = false;
		task->process->thread_count++;
	}
	if (task && task->ended) {
		remove_task(tasks, task, NULL, *event);
		task = NULL;
	}
	return task ? task : meet_task(tasks, record, ids, *event);
}

void mw_strace_tasks_apply(struct mw_strace_tasks *tasks, const struct mw_strace_record *record,
			   const struct mw_strace_ids *ids, uint64_t time_ns,
			   bool child_is_followed)
{
	const struct mw_strace_call *call = &record->call;
	struct mw_origin origin = { record->line_number, record->text.text };
	struct mw_event event = { .time_ns = time_ns, .origin = &origin };

	mw_strace_gaps_note(tasks->gaps, record);
	if (call->kind == MW_STRACE_TASK_END || call->kind == MW_STRACE_CHILD_END) {
		struct task *task =
			find_task(tasks, call->kind == MW_STRACE_TASK_END ? record->tid
									  : (int32_t)call->result);

		if (task)
			remove_task(tasks, task, call, event);
		return;
	}

	struct task *task = caller_of(tasks, record, ids, &event);

	if (task->process->ended)
		return;
	flush_last_exit(tasks, true);
	event.pid = task->process->pid;
	event.tid = task->tid;
	if (call->kind == MW_STRACE_CLONE && !child_is_followed)
		tasks->gaps->unfollowed_children += call->outcome == MW_STRACE_SUCCEEDED;
	else
		apply_call(tasks, task, record, &event);
}

void mw_strace_tasks_end(struct mw_strace_tasks *tasks, uint64_t time_ns)
{
	flush_last_exit(tasks, true);
	if (!tasks->run_ended)
		put(tasks, &(struct mw_event){ .kind = MW_EV_END, .time_ns = time_ns });
}

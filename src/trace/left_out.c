#include "trace/left_out.h"

#include <errno.h>
#include <string.h>

#include "target/process_search.h"
#include "trace/state.h"

#define PERIOD_NS (250 * MW_MS)
#define MOST_TITLES 64

struct process {
	enum mw_left_out_reason reason;
	uint64_t
		start_ticks; /* Tells it from a later process with its id; 0 until it is visited. */
	bool counts, unread;
	uint64_t bytes;
	struct title *title; /* Or NULL. */
};

struct title {
	mw_string_id text;
	uint64_t values[MW_CHILD_TITLE_VALUE_COUNT];
};

void mw_left_out_init(struct mw_left_out *left_out)
{
	*left_out = (struct mw_left_out){ .time = { 200, 2 * MW_MS, 0 } };
}

static void free_items(struct mw_map *map)
{
	MW_MAP_FOREACH (slot, map)
		free(slot->pointer);
	mw_map_clear(map);
}

void mw_left_out_release(struct mw_left_out *left_out)
{
	free_items(&left_out->processes);
	free_items(&left_out->titles);
	MW_VEC_FREE(&left_out->unvisited);
}

bool mw_left_out_has(const struct mw_left_out *left_out, pid_t pid)
{
	return mw_map_find(&left_out->processes, (uint64_t)pid) != NULL;
}

void mw_left_out_remove(struct mw_left_out *left_out, pid_t pid)
{
	free(mw_map_pointer(&left_out->processes, (uint64_t)pid));
	mw_map_remove(&left_out->processes, (uint64_t)pid);
}

static void name_roots(struct mw_tracer *tracer)
{
	struct mw_left_out *left_out = &tracer->left_out;
	const struct mw_selection *selection = tracer->attach.selection;

	left_out->first_root = selection ? selection->first : tracer->job.command_pid;
	if (!selection)
		return;

	MW_FREED char *list = mw_format("%d", (int)selection->first);

	MW_MAP_FOREACH (slot, &tracer->tree.processes) {
		const struct mw_traced_process *process = slot->pointer;

		if (process->root && process->pid != selection->first) {
			MW_FREED char *shorter = list;

			list = mw_format("%s,%d", shorter, (int)process->pid);
		}
	}
	left_out->roots = mw_tracer_string(tracer, list);
}

static void send_all(struct mw_tracer *tracer)
{
	struct mw_left_out *left_out = &tracer->left_out;

	if (!left_out->values[MW_CHILDREN_REASONS])
		return;
	if (!left_out->first_root && !left_out->roots)
		name_roots(tracer);
	MW_SEND(tracer, .kind = MW_EV_OBSERVATION,
		.name = mw_tracer_string(tracer, MW_OBSERVED_CHILDREN), .pid = left_out->first_root,
		.detail = left_out->roots, .values = left_out->values,
		.value_count = MW_CHILDREN_VALUE_COUNT);
}

void mw_left_out_add(struct mw_tracer *tracer, pid_t pid, enum mw_left_out_reason reason)
{
	struct mw_left_out *left_out = &tracer->left_out;
	struct mw_map_slot *slot = mw_map_put(&left_out->processes, (uint64_t)pid);

	if (!slot->pointer)
		slot->pointer =
			mw_copy(&(struct process){ .reason = reason }, 1, sizeof(struct process));
	/* At time 0 a look follows, which passes over zombies. A later one may not live to see one.
	 */
	if (!tracer->run.starting && !(left_out->values[MW_CHILDREN_REASONS] & reason)) {
		left_out->values[MW_CHILDREN_REASONS] |= reason;
		send_all(tracer);
	}
}

static struct title *title_of(struct mw_tracer *tracer, pid_t tid)
{
	struct mw_map *titles = &tracer->left_out.titles;
	MW_FREED char *text = mw_proc_title(tid);

	/* A command line that begins with a path says less, in a few columns, than the name. */
	if (text && strchr("/.", *text)) {
		free(text);
		text = mw_proc_comm(tid);
	}
	if (!text)
		return NULL;

	uint64_t hash = mw_hash_bytes(text, strlen(text));
	struct title *title = mw_map_pointer(titles, hash);

	if (title || titles->count == MOST_TITLES)
		return title;
	title = mw_alloc(1, sizeof(*title));
	title->text = mw_tracer_string(tracer, text);
	mw_map_put(titles, hash)->pointer = title;
	return title;
}

static bool is_measured(const struct mw_tracer *tracer, pid_t pid)
{
	const struct mw_traced_process *process =
		mw_map_pointer(&tracer->tree.processes, (uint64_t)pid);

	return process && process->space;
}

static void add_children(struct mw_tracer *tracer, pid_t pid, enum mw_left_out_reason reason)
{
	mw_pids children = { 0 };

	mw_proc_all_children(pid, &children);
	for (size_t i = 0; i < children.count; i++) {
		pid_t child = children.items[i];

		if (!is_measured(tracer, child) && !mw_left_out_has(&tracer->left_out, child)) {
			mw_left_out_add(tracer, child, reason);
			MW_VEC_PUSH(&tracer->left_out.unvisited, child);
		}
	}
	MW_VEC_FREE(&children);
}

static void read_process(struct mw_tracer *tracer, struct process *process, pid_t tid)
{
	MW_FREED char *text = mw_proc_read(tid, "smaps_rollup", NULL);

	process->unread = !text && errno == EACCES;
	if (text)
		process->bytes =
			(mw_proc_field(text, "Pss_Anon:") + mw_proc_field(text, "Pss_Shmem:") +
			 mw_proc_field(text, "SwapPss:")) *
			1024;
	process->title = title_of(tracer, tid);
	tracer->left_out.values[MW_CHILDREN_REASONS] |= process->reason;
}

static void visit(struct mw_tracer *tracer, pid_t pid)
{
	struct process *process = mw_map_pointer(&tracer->left_out.processes, (uint64_t)pid);

	if (!process)
		return;

	uint64_t start_ticks = mw_proc_start_ticks(pid);
	pid_t tid = mw_proc_living_thread(pid);

	if (!tid || (process->start_ticks && process->start_ticks != start_ticks)) {
		mw_left_out_remove(&tracer->left_out, pid);
		return;
	}
	process->start_ticks = start_ticks;
	process->counts = !mw_process_is_memwatch(pid) && !mw_proc_borrows_memory(pid);
	if (process->counts)
		read_process(tracer, process, tid);
	/* In a cgroup, each process is judged by itself. */
	if (!mw_attach_follows_cgroup(tracer))
		add_children(tracer, pid, process->reason);
}

static void send_titles(struct mw_tracer *tracer, bool at_peak)
{
	MW_MAP_FOREACH (slot, &tracer->left_out.titles) {
		struct title *title = slot->pointer;
		uint64_t values[MW_CHILD_TITLE_VALUE_COUNT] = { 0 };

		MW_MAP_FOREACH (member, &tracer->left_out.processes) {
			const struct process *process = member->pointer;

			values[MW_CHILD_TITLE_COUNT] += process->counts && process->title == title;
		}
		values[MW_CHILD_TITLE_PEAK_COUNT] =
			at_peak ? values[MW_CHILD_TITLE_COUNT]
				: title->values[MW_CHILD_TITLE_PEAK_COUNT];
		if (!memcmp(values, title->values, sizeof(values)))
			continue;
		memcpy(title->values, values, sizeof(values));
		MW_SEND(tracer, .kind = MW_EV_OBSERVATION,
			.name = mw_tracer_string(tracer, MW_OBSERVED_CHILD_TITLE),
			.pid = tracer->left_out.first_root, .detail = title->text, .values = values,
			.value_count = MW_CHILD_TITLE_VALUE_COUNT);
	}
}

static void end_look(struct mw_tracer *tracer)
{
	uint64_t *values = tracer->left_out.values;

	values[MW_CHILDREN_COUNT] = values[MW_CHILDREN_UNREAD_COUNT] = values[MW_CHILDREN_BYTES] =
		0;
	MW_MAP_FOREACH (slot, &tracer->left_out.processes) {
		const struct process *process = slot->pointer;

		if (!process->counts)
			continue;
		values[MW_CHILDREN_COUNT]++;
		values[MW_CHILDREN_UNREAD_COUNT] += process->unread;
		values[MW_CHILDREN_BYTES] += process->unread ? 0 : process->bytes;
	}

	bool at_peak = values[MW_CHILDREN_BYTES] >= values[MW_CHILDREN_PEAK_BYTES];

	if (tracer->run.starting)
		values[MW_CHILDREN_START_BYTES] = values[MW_CHILDREN_BYTES];
	if (at_peak) {
		values[MW_CHILDREN_PEAK_BYTES] = values[MW_CHILDREN_BYTES];
		values[MW_CHILDREN_PEAK_COUNT] = values[MW_CHILDREN_COUNT];
	}
	send_all(tracer);
	send_titles(tracer, at_peak);
	tracer->left_out.next_ns = mw_now_ns() + PERIOD_NS;
}

/* False if there is nothing to look at, and nothing to take back. */
static bool begin_look(struct mw_left_out *left_out)
{
	left_out->unvisited.count = 0;
	MW_MAP_FOREACH (slot, &left_out->processes)
		MW_VEC_PUSH(&left_out->unvisited, (pid_t)slot->key);
	return left_out->unvisited.count || left_out->values[MW_CHILDREN_COUNT];
}

void mw_left_out_look(struct mw_tracer *tracer)
{
	mw_pids *unvisited = &tracer->left_out.unvisited;

	if (!begin_look(&tracer->left_out))
		return;
	while (unvisited->count)
		visit(tracer, unvisited->items[--unvisited->count]);
	end_look(tracer);
}

void mw_left_out_tick(struct mw_tracer *tracer, uint64_t now_ns)
{
	struct mw_left_out *left_out = &tracer->left_out;
	mw_pids *unvisited = &left_out->unvisited;

	if (!unvisited->count && (now_ns < left_out->next_ns || !begin_look(left_out)))
		return;
	for (now_ns = mw_now_ns(); unvisited->count; now_ns = mw_now_ns()) {
		if (!mw_time_budget_left(&left_out->time, now_ns))
			return;
		visit(tracer, unvisited->items[--unvisited->count]);
		mw_time_budget_spend(&left_out->time, now_ns, mw_now_ns() - now_ns);
	}
	end_look(tracer);
}

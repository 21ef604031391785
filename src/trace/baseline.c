#include "trace/baseline.h"

#include "trace/state.h"

static bool is_watched(const struct mw_tracer *tracer, pid_t pid)
{
	return mw_map_find(&tracer->tree.processes, (uint64_t)pid) != NULL;
}

static void add(struct mw_tracer *tracer, pid_t pid, bool given)
{
	struct mw_status status = { 0 };

	mw_proc_status(pid, &status);

	struct mw_traced_process *process = mw_process_add(tracer, pid, NULL, status.parent, 0);

	process->given = given;
	if (given || !is_watched(tracer, status.parent))
		mw_process_make_root(tracer, process);
	mw_poll_threads(tracer, process);
	mw_mappings_load(tracer, process->space, MW_LABEL_BEFORE_ATTACH);
	MW_MEASURE(tracer, baseline, &process->space->target);
}

static void add_if_possible(struct mw_tracer *tracer, pid_t pid)
{
	if (!is_watched(tracer, pid) && mw_poll_admits(tracer, pid))
		add(tracer, pid, false);
}

/* Those below a process that is refused may still be within our reach. */
static void add_descendants(struct mw_tracer *tracer, pid_t pid)
{
	mw_pids queue = { 0 };

	mw_proc_all_children(pid, &queue);
	for (size_t i = 0; i < queue.count; i++) {
		add_if_possible(tracer, queue.items[i]);
		mw_proc_all_children(queue.items[i], &queue);
	}
	MW_VEC_FREE(&queue);
}

static void leave_children_out(struct mw_tracer *tracer, pid_t pid)
{
	mw_pids children = { 0 };

	mw_proc_all_children(pid, &children);
	for (size_t i = 0; i < children.count; i++)
		if (!is_watched(tracer, children.items[i]))
			mw_left_out_add(tracer, children.items[i],
					tracer->setup.options->no_children ? MW_LEFT_OUT_NO_CHILDREN
									   : MW_LEFT_OUT_OLDER);
	MW_VEC_FREE(&children);
}

void mw_baseline_read(struct mw_tracer *tracer)
{
	const struct mw_selection *selection = tracer->attach.selection;
	char *const group[] = { selection->cgroup_folder, NULL };
	bool descends = !selection->cgroup_folder && !tracer->setup.options->no_children;

	mw_run_begin(tracer, tracer->setup.options->inspects ? MW_SOURCE_INSPECT : MW_SOURCE_ATTACH,
		     selection->first, selection->first ? NULL : group);
	for (size_t i = 0; i < selection->given.count; i++) {
		/* First, since a child that is born while the mappings are read is no older one. */
		if (!selection->tree)
			leave_children_out(tracer, selection->given.items[i]);
		add(tracer, selection->given.items[i], true);
	}
	for (size_t i = 0; selection->tree && i < selection->given.count; i++)
		add_descendants(tracer, selection->given.items[i]);
	for (size_t i = 0; i < selection->found.count; i++) {
		pid_t pid = selection->found.items[i];

		add_if_possible(tracer, pid);
		if (descends)
			add_descendants(tracer, pid);
		else if (!selection->cgroup_folder)
			leave_children_out(tracer, pid);
	}
	mw_tree_name_threads(tracer);
	MW_MEASURE(tracer, baseline, NULL);
	mw_left_out_look(tracer);
}

#include "trace/selection.h"

#include "target/cgroup_search.h"
#include "target/process_search.h"
#include "trace/refusal.h"

struct birth {
	uint64_t ticks;
	pid_t pid;
};

static int earlier_first(const void *left, const void *right)
{
	const struct birth *one = left;
	const struct birth *other = right;

	if (one->ticks != other->ticks)
		return one->ticks < other->ticks ? -1 : 1;
	return one->pid - other->pid;
}

void mw_sort_oldest_first(mw_pids *pids)
{
	struct birth *births = mw_alloc(pids->count, sizeof(*births));

	for (size_t i = 0; i < pids->count; i++)
		births[i] = (struct birth){ mw_proc_start_ticks(pids->items[i]), pids->items[i] };
	qsort(births, pids->count, sizeof(*births), earlier_first);
	for (size_t i = 0; i < pids->count; i++)
		pids->items[i] = births[i].pid;
	free(births);
}

/* Takes the list over. If all are refused, it returns the reason of the oldest. */
static struct mw_error *add_found(struct mw_selection *selection, mw_pids *pids, bool will_seize)
{
	struct mw_error *error = NULL;
	pid_t usable = 0;

	mw_sort_oldest_first(pids);
	for (size_t i = 0; i < pids->count; i++) {
		MW_VEC_PUSH(&selection->found, pids->items[i]);

		struct mw_error *refusal =
			usable ? NULL : mw_refusal_check(pids->items[i], will_seize);

		if (!usable && !refusal)
			usable = pids->items[i];
		if (error)
			mw_error_free(refusal);
		else
			error = refusal;
	}
	MW_VEC_FREE(pids);
	if (!usable)
		return error;
	mw_error_free(error);
	selection->first = selection->first ? selection->first : usable;
	return NULL;
}

static struct mw_error *add_cgroup(struct mw_selection *selection, const char *group,
				   bool will_seize)
{
	struct mw_error *error = mw_cgroup_search(group, &selection->cgroup_folder);
	mw_pids members = { 0 };
	size_t kept = 0;
	bool hidden = false;

	if (error)
		return error;
	mw_cgroup_members(selection->cgroup_folder, &members);
	for (size_t i = 0; i < members.count; i++) {
		pid_t pid = members.items[i];

		hidden |= !pid;
		if (mw_proc_living_thread(pid) && !mw_process_is_memwatch(pid))
			members.items[kept++] = pid;
	}
	members.count = kept;
	error = add_found(selection, &members, will_seize);
	if (!kept && hidden)
		return mw_error_new(0,
				    "run memwatch on the host, or in a container with --pid=host",
				    "--cgroup: the processes of %s are in another pid namespace",
				    selection->cgroup_folder);
	return error;
}

struct mw_error *mw_selection_make(const struct mw_selectors *selectors, bool will_seize,
				   struct mw_selection *selection)
{
	struct mw_error *error = NULL;

	*selection = (struct mw_selection){ .tree = selectors->tree };
	if (selectors->cgroup)
		return add_cgroup(selection, selectors->cgroup, will_seize);
	for (size_t i = 0; !error && i < selectors->pids.count; i++) {
		error = mw_refusal_check(selectors->pids.items[i], will_seize);
		MW_VEC_PUSH(&selection->given, selectors->pids.items[i]);
		selection->first = selectors->pids.items[0];
	}
	for (size_t i = 0; !error && i < selectors->names.count; i++) {
		mw_pids named = { 0 };

		error = mw_process_search(selectors->names.items[i], &named);
		if (!error)
			error = add_found(selection, &named, will_seize);
	}
	if (selectors->names.count > 1)
		mw_sort_oldest_first(&selection->found);
	return error;
}

void mw_selection_release(struct mw_selection *selection)
{
	MW_VEC_FREE(&selection->given);
	MW_VEC_FREE(&selection->found);
	free(selection->cgroup_folder);
	selection->cgroup_folder = NULL;
}

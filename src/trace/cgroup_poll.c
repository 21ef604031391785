#include "trace/cgroup_poll.h"

#include "target/cgroup_search.h"
#include "trace/state.h"

#define PERIOD_NS (50 * MW_MS)
#define QUIET_PERIOD_NS (200 * MW_MS)
#define RESTART_NS (5 * MW_SECOND) /* How long an empty group is given to fill again. */

static void add_newcomers(struct mw_tracer *tracer, const mw_pids *members)
{
	mw_pids newcomers = { 0 };

	for (size_t i = 0; i < members->count; i++)
		if (members->items[i] &&
		    !mw_map_find(&tracer->tree.processes, (uint64_t)members->items[i]))
			MW_VEC_PUSH(&newcomers, members->items[i]);
	mw_sort_oldest_first(&newcomers);
	for (size_t i = 0; i < newcomers.count; i++)
		mw_poll_add_process(tracer, newcomers.items[i]);
	MW_VEC_FREE(&newcomers);
}

/* One listing may miss a process that moves between subgroups, so it takes two. */
static void drop_leavers(struct mw_tracer *tracer, const mw_pids *members)
{
	struct mw_map listed = { 0 };
	mw_pids leavers = { 0 };

	for (size_t i = 0; i < members->count; i++)
		mw_map_put(&listed, (uint64_t)members->items[i]);
	MW_MAP_FOREACH (slot, &tracer->tree.processes) {
		struct mw_traced_process *process = slot->pointer;
		bool unlisted = process->space && !mw_map_find(&listed, slot->key);

		if (unlisted && process->unlisted && mw_proc_living_thread(process->pid))
			MW_VEC_PUSH(&leavers, process->pid);
		process->unlisted = unlisted;
	}
	for (size_t i = 0; i < leavers.count; i++)
		mw_attach_let_go(tracer, leavers.items[i]);
	MW_VEC_FREE(&leavers);
	mw_map_clear(&listed);
}

static void note_emptiness(struct mw_tracer *tracer)
{
	struct mw_cgroup_poll *poll = &tracer->cgroup_poll;
	bool is_empty = !tracer->tree.spaces.count;

	if (is_empty && !poll->is_empty) {
		poll->emptied_ns = tracer->setup.feed->now_ns;
		mw_feed_warn(
			tracer->setup.feed, 0, MW_WARN_EMPTY_CGROUP,
			"The cgroup was empty for a time, as when its service restarts. What any later process holds counts as growth.");
	}
	poll->is_empty = is_empty;
	poll->was_filled |= !is_empty || tracer->attach.selection->first;
}

static bool has_newcomer(struct mw_tracer *tracer)
{
	mw_pids members = { 0 };
	bool found = false;

	mw_cgroup_members(tracer->attach.selection->cgroup_folder, &members);
	for (size_t i = 0; !found && i < members.count; i++)
		found = mw_poll_admits(tracer, members.items[i]);
	MW_VEC_FREE(&members);
	return found;
}

bool mw_cgroup_defer_exit(struct mw_tracer *tracer, struct mw_traced_process *process,
			  const int *status)
{
	struct mw_cgroup_poll *poll = &tracer->cgroup_poll;

	if (!mw_attach_follows_cgroup(tracer) || tracer->tree.spaces.count != 1 ||
	    !process->space || process->space->users->next_user || has_newcomer(tracer))
		return false;
	poll->last = process;
	poll->has_status = status != NULL;
	poll->status = status ? *status : 0;
	poll->emptied_ns = tracer->setup.feed->now_ns;
	return true;
}

void mw_cgroup_settle_exit(struct mw_tracer *tracer, bool ends_run)
{
	struct mw_cgroup_poll *poll = &tracer->cgroup_poll;
	struct mw_traced_process *last = poll->last;
	const int *status = poll->has_status ? &poll->status : NULL;

	if (!last)
		return;
	poll->last = NULL;
	tracer->setup.feed->now_ns = poll->emptied_ns;
	if (ends_run)
		mw_tree_send_end(tracer, status);
	mw_process_remove(tracer, last, status);
	if (ends_run)
		return;
	note_emptiness(tracer);
	mw_tracer_clock(tracer);
}

void mw_cgroup_poll_now(struct mw_tracer *tracer)
{
	const char *folder = tracer->attach.selection->cgroup_folder;
	mw_pids members = { 0 };

	if (!folder || tracer->run.ended)
		return;
	/* A service that restarts has its group made anew, under the same name. */
	if (tracer->cgroup_poll.last && !has_newcomer(tracer))
		return;
	mw_cgroup_settle_exit(tracer, false);
	mw_cgroup_members(folder, &members);
	drop_leavers(tracer, &members);
	add_newcomers(tracer, &members);
	note_emptiness(tracer);
	MW_VEC_FREE(&members);
}

void mw_cgroup_poll_tick(struct mw_tracer *tracer, uint64_t now_ns)
{
	struct mw_cgroup_poll *poll = &tracer->cgroup_poll;

	if (!mw_attach_follows_cgroup(tracer) || now_ns < poll->next_ns ||
	    !mw_time_budget_left(&poll->time, now_ns))
		return;
	now_ns = mw_now_ns();
	mw_cgroup_poll_now(tracer);
	poll->next_ns = now_ns + (mw_tracer_is_quiet(tracer) ? QUIET_PERIOD_NS : PERIOD_NS);
	/* Taking in a newcomer is work done once, and must not put the next look off for long. */
	mw_time_budget_spend(&poll->time, now_ns, MW_MIN(mw_now_ns() - now_ns, 5 * MW_MS));
	if (!(poll->last || (poll->is_empty && poll->was_filled)) ||
	    tracer->setup.feed->now_ns - poll->emptied_ns < RESTART_NS)
		return;

	bool ends_run = !tracer->setup.options->waits_for_cgroup;

	mw_cgroup_settle_exit(tracer, ends_run);
	if (ends_run)
		mw_tree_send_end(tracer, NULL);
}

#include "core/members.h"

#include "core/accounts.h"
#include "core/space.h"

void mw_command_take(struct mw_command *command, const struct mw_event *event)
{
	command->args = mw_resize(command->args, event->value_count, sizeof(*command->args));
	command->count = event->value_count;
	for (size_t i = 0; i < command->count; i++)
		command->args[i] = (mw_string_id)event->values[i];
}

struct mw_command mw_command_copy(const struct mw_command *command)
{
	return (struct mw_command){ mw_copy(command->args, command->count, sizeof(*command->args)),
				    command->count };
}

struct mw_exit mw_exit_of(const struct mw_event *event)
{
	if (!(event->flags & MW_F_STATUS))
		return (struct mw_exit){ 0 };
	return (struct mw_exit){ true, (int)event->end.status, (int)event->end.signal };
}

static void enter_space(struct mw_member *member, struct mw_space *space)
{
	member->space = space ? space : mw_alloc(1, sizeof(*space));
	MW_VEC_RESERVE(&member->space->users, member->space->users.count + 1);
	member->space->users.items[member->space->users.count++] = member;
}

/* Returns the space if others still use it. */
static struct mw_space *step_out(struct mw_member *member)
{
	struct mw_space *space = member->space;
	size_t kept = 0;

	member->space = NULL;
	for (size_t i = 0; i < space->users.count; i++)
		if (space->users.items[i] != member)
			space->users.items[kept++] = space->users.items[i];
	space->users.count = kept;
	if (kept)
		return space;
	mw_ledger_clear(&space->ledger);
	MW_VEC_FREE(&space->users);
	free(space);
	return NULL;
}

static void hand_over(struct mw_core *core, const struct mw_member *member, struct mw_member *heir)
{
	for (enum mw_metric metric = 0; metric < MW_METRIC_COUNT; metric++) {
		if (MW_BIT(metric) & MW_BLOCK_METRICS)
			continue;
		mw_accounts_inherit(core, heir, member, metric);
		mw_peaks_set(core, heir, metric, member->gauges[metric].bytes);
	}
	heir->sampled |= member->sampled;
}

static void leave_space(struct mw_core *core, struct mw_member *member, bool exits)
{
	bool owned = mw_space_owner(member->space) == member;
	const struct mw_space *space = step_out(member);

	if (space && owned)
		hand_over(core, member, mw_space_owner(space));
	for (enum mw_metric metric = 0; metric < MW_METRIC_COUNT; metric++)
		mw_accounts_release(core, member, metric,
				    exits && (MW_BIT(metric) & MW_BLOCK_METRICS));
}

struct mw_member *mw_members_find(const struct mw_core *core, uint32_t part, int32_t pid)
{
	return mw_map_pointer(&core->living, mw_process_key(part, pid));
}

struct mw_member *mw_members_find_or_add(struct mw_core *core, uint32_t part, int32_t pid)
{
	struct mw_member *member = mw_members_find(core, part, pid);
	struct mw_run *run = &core->runs.items[part];

	if (member)
		return member;
	member = mw_alloc(1, sizeof(*member));
	member->pid = pid;
	member->part = part;
	member->index = (uint32_t)core->members.count;
	if (!run->has_members)
		member->command = mw_command_copy(&run->command);
	run->has_members = true;
	enter_space(member, NULL);
	MW_VEC_PUSH(&core->members, member);
	mw_map_put(&core->living, mw_process_key(part, pid))->pointer = member;
	return member;
}

static void end_member(struct mw_core *core, struct mw_member *member)
{
	leave_space(core, member, true);
	mw_map_remove(&core->living, mw_process_key(member->part, member->pid));
	core->recent = NULL;
	MW_MAP_FOREACH (slot, &member->threads)
		slot->number &= ~UINT64_C(1);
	if (!core->options.by_thread)
		mw_map_clear(&member->threads);
	core->ended_count++;
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
		core->ended_accounts += member->gauges[metric].accounts.count;
}

static void copy_space(struct mw_core *core, struct mw_member *child, const struct mw_space *space)
{
	child->space->ledger = mw_ledger_fork(&space->ledger);
	child->space->mapped_bytes = space->mapped_bytes;
	for (enum mw_metric metric = MW_MAPPED; metric <= MW_BRK; metric++)
		mw_accounts_inherit(core, child, mw_space_owner(space), metric);
}

static void descend(struct mw_core *core, struct mw_member *child, const struct mw_member *parent,
		    uint32_t flags)
{
	child->coverage.measured |= parent->coverage.measured;
	child->coverage.missing |= parent->coverage.missing;
	child->coverage.estimate |= parent->coverage.estimate;
	free(child->command.args);
	child->command = mw_command_copy(&parent->command);
	if (!(flags & (MW_F_SHARED | MW_F_FORKED)))
		return;
	leave_space(core, child, false);
	enter_space(child, flags & MW_F_SHARED ? parent->space : NULL);
	if (!(flags & MW_F_SHARED))
		copy_space(core, child, parent->space);
}

void mw_members_start(struct mw_core *core, const struct mw_event *event)
{
	struct mw_member *member = mw_members_find(core, event->part, event->pid);

	if (member && member->announced)
		end_member(core, member);
	member = mw_members_get(core, event);
	member->announced = true;
	member->parent = (int32_t)event->process.parent;

	const struct mw_member *parent = mw_members_find(core, event->part, member->parent);

	if (parent && parent != member)
		descend(core, member, parent, event->flags);
	if (event->value_count)
		mw_command_take(&member->command, event);
}

void mw_members_exec(struct mw_core *core, const struct mw_event *event)
{
	struct mw_member *member = mw_members_get(core, event);

	leave_space(core, member, false);
	enter_space(member, NULL);
	member->coverage.missing = 0;
	if (event->value_count)
		mw_command_take(&member->command, event);
}

void mw_members_exit(struct mw_core *core, const struct mw_event *event)
{
	struct mw_member *member = mw_members_get(core, event);

	member->exit = mw_exit_of(event);
	end_member(core, member);
}

static void end_thread(struct mw_core *core, const struct mw_event *event)
{
	struct mw_member *member = mw_members_find(core, event->part, event->pid);

	if (!member)
		return;
	if (core->options.by_thread) {
		mw_map_put(&member->threads, (uint32_t)event->tid)->number &= ~UINT64_C(1);
		core->ended_count++;
	} else {
		mw_map_remove(&member->threads, (uint32_t)event->tid);
	}
}

void mw_members_thread(struct mw_core *core, const struct mw_event *event)
{
	if (event->flags & MW_F_GONE)
		end_thread(core, event);
	else
		mw_map_put(&mw_members_get(core, event)->threads, (uint32_t)event->tid)->number =
			(uint64_t)event->detail << 1 | 1;
}

unsigned mw_member_metrics(const struct mw_core *core, const struct mw_member *member)
{
	unsigned measured = member->coverage.measured;

	if (member != &core->folded)
		measured |= core->runs.items[member->part].coverage.measured;
	return measured & ~member->coverage.missing & (member->sampled | ~MW_SAMPLED_METRICS);
}

void mw_member_clear(struct mw_member *member)
{
	if (member->space)
		step_out(member);
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++)
		free(member->gauges[metric].accounts.slots);
	mw_map_clear(&member->threads);
	free(member->command.args);
}

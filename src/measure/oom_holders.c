#include "measure/oom_holders.h"

#include "core/core.h"
#include "measure/cgroup_members.h"
#include "target/pages.h"

/* Bytes by stack. */
struct site_tally {
	const struct mw_core *core;
	pid_t pid;
	struct mw_pages *pages;
	struct mw_map own, shared;
};

static uint64_t anonymous_share(pid_t tid)
{
	MW_FREED char *text = mw_proc_read(tid, "smaps_rollup", NULL);

	return text ? mw_proc_field(text, "Pss_Anon:") * 1024 : 0;
}

static void tally_run(void *context, uint64_t start, uint64_t end)
{
	struct site_tally *tally = context;
	struct mw_region region;

	for (uint64_t at = start;
	     at < end && mw_core_region(tally->core, tally->pid, at, &region) && region.start < end;
	     at = region.end) {
		if (region.flags & MW_F_SHARED)
			continue;

		struct mw_anonymous_pages found = mw_pages_count_anonymous(
			tally->pages, MW_MAX(at, region.start), MW_MIN(end, region.end));

		mw_map_put(&tally->own, region.stack)->number += found.own_bytes;
		mw_map_put(&tally->shared, region.stack)->number += found.shared_bytes;
	}
}

/* Empties the map, and returns its sum. */
static uint64_t take_largest(struct mw_map *sites, mw_stack_id *stack, uint64_t *bytes)
{
	uint64_t sum_bytes = 0;

	MW_MAP_FOREACH (slot, sites) {
		sum_bytes += slot->number;
		if (slot->number > *bytes) {
			*stack = (mw_stack_id)slot->key;
			*bytes = slot->number;
		}
	}
	mw_map_clear(sites);
	return sum_bytes;
}

/* Two seconds after a kill, the OOM reaper takes the pages of a victim that is still there. */
static bool has_lost_pages(const struct mw_measurer *measurer, struct mw_target *target)
{
	struct mw_statm statm;

	return !mw_tracer_read_statm(measurer->tracer, target, &statm) ||
	       statm.rss_bytes < mw_core_rss_bytes(measurer->feed->core, target->pid) / 2;
}

static void find_sites(const struct mw_core *core, const struct mw_target *target,
		       struct mw_holders *holders)
{
	MW_SCOPED(mw_pages) pages = mw_pages_open(target->tid);
	struct site_tally tally = { core, target->pid, .pages = pages };
	struct mw_region last = { 0 };
	uint64_t top = 0;

	while (mw_core_region(core, target->pid, top, &last))
		top = last.end;
	if (pages)
		mw_pages_scan(pages, 0, top, tally_run, &tally);
	holders->values[MW_HOLDERS_PID] = (uint64_t)target->pid;
	holders->values[MW_HOLDERS_OWN_BYTES] = take_largest(
		&tally.own, &holders->own_stack, &holders->values[MW_HOLDERS_SITE_BYTES]);
	take_largest(&tally.shared, &holders->shared_stack, &holders->shared_bytes);
}

struct mw_holders mw_holders_find(const struct mw_measurer *measurer,
				  const struct mw_cgroup *cgroup, pid_t victim)
{
	MW_MEMBERS members =
		cgroup ? mw_members_of(measurer->tracer, cgroup) : (struct mw_members){ 0 };
	struct mw_holders holders = { .values = { [MW_HOLDERS_HAS_OTHERS] = members.has_others,
						  [MW_HOLDERS_LACK_VICTIM] = victim != 0 } };
	uint64_t *values = holders.values;
	const struct mw_target *largest = NULL;
	uint64_t largest_bytes = 0;

	for (size_t i = 0; i < members.memwatch.count; i++)
		values[MW_HOLDERS_MEMWATCH_BYTES] += anonymous_share(members.memwatch.items[i]);
	MW_TARGET_FOREACH (target, measurer->tracer) {
		if (cgroup && !mw_map_find(&members.tree, (uint64_t)target->pid))
			continue;

		uint64_t bytes = anonymous_share(target->tid);

		if (!bytes || (target->pid == victim && has_lost_pages(measurer, target)))
			continue;
		values[MW_HOLDERS_LACK_VICTIM] &= target->pid != victim;
		values[MW_HOLDERS_TREE_BYTES] += bytes;
		values[MW_HOLDERS_TREE_COUNT]++;
		if (bytes > largest_bytes) {
			largest = target;
			largest_bytes = bytes;
		}
	}
	if (largest)
		find_sites(measurer->feed->core, largest, &holders);
	return holders;
}

void mw_holders_send(const struct mw_measurer *measurer, const struct mw_holders *holders,
		     pid_t victim)
{
	struct mw_stacks *stacks = measurer->feed->stacks;

	MW_MEASURER_SEND(measurer, .kind = MW_EV_OBSERVATION, .pid = victim,
			 .name = mw_stacks_add_string(stacks, MW_OBSERVED_HOLDERS),
			 .stack = holders->own_stack, .values = holders->values,
			 .value_count = MW_HOLDERS_VALUE_COUNT);
	if (holders->shared_bytes)
		MW_MEASURER_SEND(measurer, .kind = MW_EV_OBSERVATION, .pid = victim,
				 .name = mw_stacks_add_string(stacks, MW_OBSERVED_SHARED_SITE),
				 .stack = holders->shared_stack, .values = &holders->shared_bytes,
				 .value_count = MW_SHARED_SITE_VALUE_COUNT);
}

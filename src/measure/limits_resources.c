#include "measure/limits_resources.h"

#include <sys/resource.h>

#include "core/core.h"
#include "core/observed/limits.h"
#include "target/maps.h"
#include "util/map.h"

const char *const mw_resource_names[MW_RESOURCE_COUNT] = {
	[MW_ADDRESS_SPACE] = MW_RESOURCE_ADDRESS_SPACE,
	[MW_DATA] = MW_RESOURCE_DATA,
	[MW_MAPPINGS] = MW_RESOURCE_MAPPINGS,
};

static const struct {
	int number;
	const char *limit_key, *status_key;
	uint32_t mask, flags; /* Which regions count. */
} rlimits[] = {
	[MW_ADDRESS_SPACE] = { RLIMIT_AS, "Max address space", "VmSize:", 0, 0 },
	[MW_DATA] = { RLIMIT_DATA, "Max data size", "VmData:", MW_F_WRITE | MW_F_SHARED,
		      MW_F_WRITE },
};

static int64_t proc_field(pid_t tid, const char *file, const char *key)
{
	MW_FREED char *text = mw_proc_read(tid, file, NULL);

	return text ? (int64_t)MW_MIN(mw_proc_field(text, key), INT64_MAX) : 0;
}

static struct mw_resource_use read_mappings(pid_t tid)
{
	int64_t limit = (int64_t)mw_proc_max_map_count();
	struct mw_resource_use use = { 0 };
	struct mw_maps maps;

	if (limit && mw_proc_maps(tid, &maps)) {
		use = (struct mw_resource_use){ limit, (int64_t)maps.vmas.count };
		mw_proc_maps_release(&maps);
	}
	return use;
}

/* 0 if there is none. The file costs more, but is open to every user. */
static int64_t read_limit(enum mw_resource resource, pid_t tid)
{
	struct rlimit limit;

	if (prlimit(tid, rlimits[resource].number, NULL, &limit) != 0)
		return proc_field(tid, "limits", rlimits[resource].limit_key);
	return limit.rlim_cur == RLIM_INFINITY ? 0 : (int64_t)MW_MIN(limit.rlim_cur, INT64_MAX);
}

struct mw_resource_use mw_resource_read(enum mw_resource resource, const struct mw_target *target)
{
	if (resource == MW_MAPPINGS)
		return read_mappings(target->tid);

	struct mw_resource_use use = { .limit = read_limit(resource, target->tid) };

	if (use.limit)
		use.used = proc_field(target->tid, "status", rlimits[resource].status_key) * 1024;
	return use;
}

static bool counts(enum mw_resource resource, const struct mw_region *region)
{
	return (region->flags & rlimits[resource].mask) == rlimits[resource].flags;
}

int64_t mw_resource_within(const struct mw_measurer *measurer, enum mw_resource resource,
			   const struct mw_target *target, uint64_t start, uint64_t end)
{
	struct mw_region region = { .end = start };
	uint64_t bytes = 0;

	while (mw_core_region(measurer->feed->core, target->pid, region.end, &region) &&
	       region.start < end)
		if (counts(resource, &region))
			bytes += MW_MIN(end, region.end) - MW_MAX(start, region.start);
	return (int64_t)bytes;
}

/* By the kernel's mappings, which may each be several regions. */
static void tally_mappings(const struct mw_core *core, const struct mw_target *target,
			   struct mw_map *sites)
{
	struct mw_region region;
	struct mw_maps maps;

	if (!mw_proc_maps(target->tid, &maps))
		return;
	for (size_t i = 0; i < maps.vmas.count; i++)
		if (mw_core_region(core, target->pid, maps.vmas.items[i].start, &region) &&
		    region.start <= maps.vmas.items[i].start)
			mw_map_put(sites, region.stack)->number++;
	mw_proc_maps_release(&maps);
}

/* Returns the inaccessible bytes. */
static uint64_t tally_bytes(const struct mw_core *core, enum mw_resource resource, pid_t pid,
			    struct mw_map *sites)
{
	struct mw_region region = { 0 };
	uint64_t inaccessible_bytes = 0;

	while (mw_core_region(core, pid, region.end, &region)) {
		if (!counts(resource, &region))
			continue;
		mw_map_put(sites, region.stack)->number += region.end - region.start;
		if (!(region.flags & (MW_F_READ | MW_F_WRITE | MW_F_EXEC)))
			inaccessible_bytes += region.end - region.start;
	}
	return inaccessible_bytes;
}

void mw_resource_observe(const struct mw_measurer *measurer, enum mw_resource resource,
			 const struct mw_target *target, struct mw_resource_use use)
{
	const struct mw_feed *feed = measurer->feed;
	uint64_t values[MW_RESOURCE_USE_VALUE_COUNT] = {
		[MW_RESOURCE_USE_LIMIT] = (uint64_t)use.limit,
		[MW_RESOURCE_USE_USED] = (uint64_t)use.used,
	};
	struct mw_map sites = { 0 };
	mw_stack_id stack = 0;

	if (resource == MW_MAPPINGS)
		tally_mappings(feed->core, target, &sites);
	else
		values[MW_RESOURCE_USE_INACCESSIBLE] =
			tally_bytes(feed->core, resource, target->pid, &sites);
	MW_MAP_FOREACH (slot, &sites) {
		if (slot->number > values[MW_RESOURCE_USE_SITE]) {
			stack = (mw_stack_id)slot->key;
			values[MW_RESOURCE_USE_SITE] = slot->number;
		}
	}
	mw_map_clear(&sites);
	MW_MEASURER_SEND(measurer, .kind = MW_EV_OBSERVATION, .pid = target->pid, .stack = stack,
			 .name = mw_stacks_add_string(feed->stacks, MW_OBSERVED_RESOURCE_USE),
			 .detail = mw_stacks_add_string(feed->stacks, mw_resource_names[resource]),
			 .values = values, .value_count = MW_RESOURCE_USE_VALUE_COUNT);
}

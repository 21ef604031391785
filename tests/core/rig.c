#include "rig.h"

#include <string.h>

#include "util/map.h"

struct rig *rig_new(struct rig_options options)
{
	struct rig *rig = mw_alloc(1, sizeof(*rig));

	rig->stacks = mw_stacks_new();
	for (uint64_t i = 1; i <= STACK_COUNT; i++) {
		mw_frame_id frame = mw_stacks_add_frame(
			rig->stacks, &(struct mw_frame){ .has_offset = true, .offset = i });

		assert_int_equal(mw_stacks_add(rig->stacks,
					       &(struct mw_stack){ .frames = &frame, .depth = 1 }),
				 i);
	}
	rig->core = mw_core_new(rig->stacks, &options.core);
	rig->blocks = mw_blocks_new(rig->stacks, &options.blocks, mw_core_sink(rig->core));
	PUT(rig, .kind = MW_EV_BEGIN, .begin = { .source = options.source, .page_bytes = PAGE });
	for (unsigned metric = 0; metric < MW_METRIC_COUNT; metric++)
		PUT(rig, .kind = MW_EV_MEASURE, .metric = (uint8_t)metric);
	return rig;
}

void rig_free(struct rig *rig)
{
	mw_snapshot_free(rig->snapshot);
	mw_blocks_free(rig->blocks);
	mw_core_free(rig->core);
	mw_stacks_free(rig->stacks);
	free(rig);
}

void put_event(struct rig *rig, struct mw_event event)
{
	event.time_ns = rig->time_ns;
	mw_sink_put(mw_blocks_sink(rig->blocks), &event);
}

void map(struct rig *rig, int32_t pid, mw_stack_id stack, uint64_t first, uint64_t count,
	 uint32_t flags)
{
	PUT(rig, .kind = MW_EV_MAP, .op = MW_OP_MMAP, .pid = pid, .tid = pid, .stack = stack,
	    .flags = flags, .range = { .addr = first * PAGE, .len_bytes = count * PAGE });
}

void unmap(struct rig *rig, int32_t pid, uint64_t first, uint64_t count)
{
	PUT(rig, .kind = MW_EV_UNMAP, .op = MW_OP_MUNMAP, .pid = pid,
	    .range = { .addr = first * PAGE, .len_bytes = count * PAGE });
}

void spawn(struct rig *rig, int32_t pid, int32_t parent, uint32_t flags)
{
	PUT(rig, .kind = MW_EV_PROCESS, .pid = pid, .flags = flags,
	    .process.parent = (uint64_t)parent);
}

void allocate(struct rig *rig, int32_t pid, mw_stack_id stack, uint64_t addr, uint64_t size_bytes)
{
	PUT(rig, .kind = MW_EV_ALLOC, .metric = MW_HEAP, .op = MW_OP_MALLOC, .pid = pid, .tid = pid,
	    .stack = stack, .block = { .addr = addr, .size_bytes = size_bytes });
}

void deallocate(struct rig *rig, int32_t pid, uint64_t addr)
{
	PUT(rig, .kind = MW_EV_FREE, .metric = MW_HEAP, .op = MW_OP_FREE, .pid = pid, .tid = pid,
	    .block = { .addr = addr });
}

const struct mw_snapshot *look(struct rig *rig)
{
	int64_t sums[MW_METRIC_COUNT][MW_MOMENT_COUNT] = { 0 };
	int64_t starts[MW_METRIC_COUNT] = { 0 };

	mw_snapshot_free(rig->snapshot);
	rig->snapshot = mw_core_snapshot(rig->core, true);
	for (size_t i = 0; i < rig->snapshot->site_count; i++) {
		const struct mw_site *site = &rig->snapshot->sites[i];

		assert_true(site->process < rig->snapshot->process_count ||
			    site->process == MW_NO_PROCESS);
		starts[site->metric] += site->start_bytes;
		for (size_t at = 0; at < MW_MOMENT_COUNT; at++)
			sums[site->metric][at] += site->at[at];
	}
	for (size_t metric = 0; metric < MW_METRIC_COUNT; metric++) {
		const struct mw_total *total = &rig->snapshot->totals[metric];

		if (!mw_metric_has_sites(metric) || !total->has[MW_AT_PEAK])
			continue;
		assert_int_equal(starts[metric], rig->snapshot->start_bytes[metric]);
		for (size_t at = 0; at < MW_MOMENT_COUNT; at++)
			assert_int_equal(sums[metric][at], total->at[at]);
	}
	return rig->snapshot;
}

int64_t held(const struct rig *rig, enum mw_metric metric, mw_stack_id stack, enum mw_moment at)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < rig->snapshot->site_count; i++)
		if (rig->snapshot->sites[i].metric == metric &&
		    rig->snapshot->sites[i].stack == stack)
			bytes += rig->snapshot->sites[i].at[at];
	return bytes;
}

uint64_t warned(const struct rig *rig, const char *kind)
{
	uint64_t count = 0;

	for (size_t i = 0; i < rig->snapshot->warning_count; i++)
		if (strcmp(mw_stacks_string(rig->stacks, rig->snapshot->warnings[i].kind), kind) ==
		    0)
			count += rig->snapshot->warnings[i].count;
	return count;
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
	return mw_hash(++*seed) % bound;
}

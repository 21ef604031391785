#include "measure/unscanned.h"

#include "core/core.h"
#include "util/map.h"
#include "util/vec.h"

static uint64_t room_in(const struct mw_region *region)
{
	return region->flags & (MW_F_READ | MW_F_WRITE | MW_F_EXEC)
		       ? region->end - region->start - region->resident_bytes
		       : 0;
}

void mw_unscanned_send(const struct mw_measurer *measurer, pid_t pid, uint64_t rss_bytes)
{
	const struct mw_core *core = measurer->feed->core;
	uint64_t gap_bytes = rss_bytes - MW_MIN(rss_bytes, mw_core_scanned_bytes(core, pid));
	struct mw_map rooms = { 0 }; /* By stack. */
	MW_VEC(uint64_t) values = { 0 };
	uint64_t room_bytes = 0;

	for (struct mw_region region = { 0 }; mw_core_region(core, pid, region.end, &region);) {
		mw_map_put(&rooms, region.stack)->number += room_in(&region);
		room_bytes += room_in(&region);
	}

	/* So much room stayed empty, and all of it may have been in any one stack's regions. */
	uint64_t empty_bytes = room_bytes - MW_MIN(room_bytes, gap_bytes);

	for (struct mw_region region = { 0 }; mw_core_region(core, pid, region.end, &region);) {
		uint64_t *left_bytes = &mw_map_put(&rooms, region.stack)->number;
		uint64_t bytes =
			MW_MIN(room_in(&region), *left_bytes - MW_MIN(*left_bytes, empty_bytes));

		if (!bytes)
			continue;
		*left_bytes -= bytes;
		MW_VEC_PUSH(&values, region.start);
		MW_VEC_PUSH(&values, region.resident_bytes + bytes);
	}
	MW_MEASURER_SEND(measurer, .kind = MW_EV_SAMPLE, .metric = MW_RSS, .flags = MW_F_SCAN,
			 .pid = pid, .amount.bytes = (int64_t)rss_bytes, .values = values.items,
			 .value_count = (uint32_t)values.count);
	MW_VEC_FREE(&values);
	mw_map_clear(&rooms);
}

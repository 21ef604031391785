#include "inspect/allocators/slack_events.h"

#include <string.h>

/* An arena counts if it has this part of what the arenas have on average. */
#define NOTABLE_DIVISOR 10

void mw_slack_send(const struct mw_feed *feed, pid_t pid, const char *moment,
		   const struct mw_heap_layout *layout, const uint64_t *known)
{
	struct mw_arena_figures total = mw_heap_layout_total(layout);
	uint64_t values[MW_SLACK_VALUE_COUNT] = { [MW_SLACK_WALK] = 1 };

	if (known)
		memcpy(values, known, sizeof(values));
	values[MW_SLACK_BYTES] = total.free_resident_bytes;
	values[MW_SLACK_TRIMMABLE] = total.trimmable_bytes;
	values[MW_SLACK_AT_TOPS] = layout->top_bytes;
	values[MW_SLACK_IN_USE] = total.in_use_bytes;
	values[MW_SLACK_IS_PARTIAL] = layout->is_partial;
	for (size_t i = 0; i < layout->arenas.count; i++) {
		uint64_t bytes = layout->arenas.items[i].free_resident_bytes;

		values[MW_SLACK_ARENAS] +=
			bytes > total.free_resident_bytes / layout->arenas.count / NOTABLE_DIVISOR;
		values[MW_SLACK_LARGEST_ARENA] = MW_MAX(values[MW_SLACK_LARGEST_ARENA], bytes);
	}
	mw_sink_put(
		feed->sink,
		&(struct mw_event){ .kind = MW_EV_OBSERVATION,
				    .time_ns = feed->now_ns,
				    .pid = pid,
				    .name = mw_stacks_add_string(feed->stacks, MW_OBSERVED_SLACK),
				    .detail = mw_stacks_add_string(feed->stacks, moment),
				    .stack = mw_stacks_add_label(feed->stacks, layout->allocator),
				    .values = values,
				    .value_count = MW_SLACK_VALUE_COUNT });
}

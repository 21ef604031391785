#include "measure/page_charges.h"

static void send_all(const struct mw_feed *feed, struct mw_event event,
		     const struct mw_map *bytes_by_stack, int64_t sign, uint64_t page_bytes,
		     size_t *left)
{
	MW_MAP_FOREACH (slot, bytes_by_stack) {
		event.flags = --*left ? MW_F_MORE : 0;
		event.stack = (mw_stack_id)slot->key;
		event.amount.bytes = sign * (int64_t)slot->number;
		event.amount.count = sign > 0 ? slot->number / page_bytes : 0;
		mw_sink_put(feed->sink, &event);
	}
}

void mw_page_charges_send(const struct mw_feed *feed, int32_t pid, enum mw_metric metric,
			  struct mw_touch_map *touches)
{
	const struct mw_event event = {
		.kind = MW_EV_CHARGE, .metric = metric, .pid = pid, .time_ns = feed->now_ns
	};
	size_t left = touches->gained.count + touches->lost.count;

	send_all(feed, event, &touches->gained, 1, touches->page_bytes, &left);
	send_all(feed, event, &touches->lost, -1, touches->page_bytes, &left);
	mw_map_clear(&touches->gained);
	mw_map_clear(&touches->lost);
}

#include "core/observations.h"

static bool is_about(const struct mw_observation *known, const struct mw_event *event)
{
	return known->name == event->name && known->detail == event->detail &&
	       known->stack == event->stack && known->part == event->part &&
	       known->pid == event->pid;
}

static struct mw_observation *find_or_add(struct mw_observations *observations,
					  const struct mw_event *event, uint64_t time_ns)
{
	uint64_t hash = mw_hash(
		mw_hash(mw_hash((uint64_t)event->name << 32 | event->detail) + event->stack) +
		mw_process_key(event->part, event->pid));

	for (const struct mw_map_slot *slot; (slot = mw_map_find(&observations->numbers, hash));
	     hash++)
		if (is_about(&observations->list.items[slot->number - 1], event))
			return &observations->list.items[slot->number - 1];
	if (mw_map_put(&observations->counts, event->name)->number++ >= MW_MAX_OBSERVATIONS)
		return NULL;
	MW_VEC_PUSH(&observations->list, (struct mw_observation){ .name = event->name,
								  .detail = event->detail,
								  .stack = event->stack,
								  .part = event->part,
								  .pid = event->pid,
								  .first_ns = time_ns });
	mw_map_put(&observations->numbers, hash)->number = observations->list.count;
	return &observations->list.items[observations->list.count - 1];
}

void mw_observations_take(struct mw_observations *observations, const struct mw_event *event,
			  uint64_t time_ns)
{
	struct mw_observation *observation =
		event->name ? find_or_add(observations, event, time_ns) : NULL;

	if (!observation)
		return;
	observation->last_ns = time_ns;
	for (size_t i = 0; i < MW_OBSERVATION_VALUES; i++)
		observation->values[i] = i < event->value_count ? (int64_t)event->values[i] : 0;
}

void mw_observations_clear(struct mw_observations *observations)
{
	MW_VEC_FREE(&observations->list);
	mw_map_clear(&observations->numbers);
	mw_map_clear(&observations->counts);
}

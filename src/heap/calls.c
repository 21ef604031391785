#include "heap/calls.h"

#include <math.h>

/* A block of Z bytes is sampled with the chance 1 - e^(-Z/R), and stands for Z divided by that. */
static uint64_t weight(uint64_t size_bytes, uint64_t sample_bytes)
{
	double size = (double)size_bytes;
	double weighted = size / -expm1(-size / (double)sample_bytes);

	return size_bytes && weighted < (double)INT64_MAX ? (uint64_t)llround(weighted)
							  : size_bytes;
}

static bool weigh_alloc(struct mw_calls *calls, struct mw_event *event)
{
	uint64_t addr = event->block.addr;

	if (!(event->flags & MW_F_FAILED)) {
		event->block.weight_bytes = weight(event->block.size_bytes, calls->sample_bytes);
		/* It was marked twice, if a reset has ended the earlier block. */
		if (mw_map_find(&calls->sampled, addr))
			mw_mark_add(calls->marks, addr, -1);
		mw_map_put(&calls->sampled, addr);
	} else if (addr && addr == calls->resized) {
		mw_mark_add(calls->marks, addr, 1);
		mw_map_put(&calls->sampled, addr);
		calls->resized = 0;
	}
	return true;
}

bool mw_calls_weigh(struct mw_calls *calls, struct mw_event *event)
{
	event->block.weight_bytes = 0;
	if (event->kind == MW_EV_ALLOC)
		return weigh_alloc(calls, event);
	if (event->kind != MW_EV_FREE)
		return true;
	if (!mw_map_remove(&calls->sampled, event->block.addr)) {
		if (event->block.addr == calls->resized)
			calls->resized = 0;
		return false;
	}
	mw_mark_add(calls->marks, event->block.addr, -1);
	if (mw_event_begins_realloc(event))
		calls->resized = event->block.addr;
	return true;
}

static void take(struct mw_sink *sink, const struct mw_event *event)
{
	struct mw_event weighed = *event;

	mw_calls_put((struct mw_calls *)sink, &weighed);
}

struct mw_sink *mw_calls_sampler(struct mw_calls *calls)
{
	calls->sampler.take = take;
	return calls->sample_bytes ? &calls->sampler : NULL;
}

void mw_calls_release(struct mw_calls *calls)
{
	mw_map_clear(&calls->sampled);
}

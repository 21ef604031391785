/* Turns the logged calls of one allocator metric in one process into events. */
#ifndef MW_HEAP_CALLS_H
#define MW_HEAP_CALLS_H

#include "agent/shared.h"
#include "core/source.h"
#include "util/map.h"

struct mw_calls {
	struct mw_sink sampler; /* See mw_calls_sampler. */
	const struct mw_feed *feed;
	uint64_t sample_bytes;
	uint8_t *marks;
	bool muted;
	struct mw_map sampled; /* The addresses of the live sampled blocks. */
	uint64_t resized;      /* The last of them that a realloc took. */
};

/* For mw_calls_put. Returns whether the event is to be sent. */
bool mw_calls_weigh(struct mw_calls *calls, struct mw_event *event);

/*
 * Sends an MW_EV_ALLOC, MW_EV_FREE or MW_EV_RESET. When sampling, it weighs an allocation, and
 * drops the free of a block that was not sampled. It may change the event.
 */
static inline void mw_calls_put(struct mw_calls *calls, struct mw_event *event)
{
	if (!calls->muted && (!calls->sample_bytes || mw_calls_weigh(calls, event)))
		mw_sink_put(calls->feed->sink, event);
}

/* A sink that does as mw_calls_put; NULL unless sampling, since there is then nothing to do. */
struct mw_sink *mw_calls_sampler(struct mw_calls *calls);

void mw_calls_release(struct mw_calls *calls);

#endif

/* What the importers of heap traces share: one process, no clock, a number for each event. */
#ifndef MW_IMPORT_HEAP_FEED_H
#define MW_IMPORT_HEAP_FEED_H

#include "core/source.h"
#include "import/input.h"

/* The pid of a process whose file does not give one. */
#define MW_IMPORT_NO_PID 0

struct mw_heap_feed {
	const struct mw_feed *feed;
	enum mw_source_kind source;
	int32_t pid; /* That of the first event's thread. */
	mw_stack_id no_stack;
	uint64_t event_count;
	bool begun;
};

/* Fills in the metric, pid and time. An allocation with no stack gets the label for that. */
void mw_heap_feed_put(struct mw_heap_feed *heap, struct mw_event *event);

/* Call it before a warning is sent. Later calls do nothing. */
void mw_heap_feed_begin(struct mw_heap_feed *heap, int32_t pid);

/* `count` lines or records were read in all. */
void mw_heap_feed_end(struct mw_heap_feed *heap, const struct mw_input *stream, uint64_t count);

#endif

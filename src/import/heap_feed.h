/* What the importers of heap traces share: one process, no clock, a number for each event. */
#ifndef MW_IMPORT_HEAP_FEED_H
#define MW_IMPORT_HEAP_FEED_H

#include "core/source.h"
#include "import/input.h"

/* How many events an importer delivers in one step. */
#define MW_IMPORT_STEP_EVENTS 4096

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

/* Warns if the stream ended in the middle of its compressed data. */
void mw_import_warn_if_cut(const struct mw_feed *feed, const struct mw_input *stream);

static inline uint64_t mw_little_endian(const uint8_t *bytes, size_t len_bytes)
{
	uint64_t value = 0;

	__builtin_memcpy(&value, bytes, len_bytes); /* Both of our architectures are. */
	return value;
}

#endif

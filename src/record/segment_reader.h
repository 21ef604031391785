/* Reads the heads and chunks of a recording and verifies them, but unpacks nothing. */
#ifndef MW_RECORD_SEGMENT_READER_H
#define MW_RECORD_SEGMENT_READER_H

#include "record/format.h"

enum mw_recording_item {
	MW_ITEM_HEAD, /* A segment begins. A file of version 1 is one segment. */
	MW_ITEM_CHUNK,
	MW_ITEM_CUT,
	MW_ITEM_DAMAGED,
};

/* Where a reader stands. */
struct mw_recording_position {
	uint32_t version, flags;
	uint64_t number, time_ns, addr;          /* Of the segment. */
	uint64_t segment_offset, checkpoint_end; /* Offsets in the file. */
	uint64_t chunk_offset, offset; /* The last chunk's, and the end of what was good. */
	const uint8_t *packed;         /* The last chunk, until the next call. */
	uint32_t packed_bytes, plain_bytes;
};

struct mw_segment_reader;

/* Takes the input, and reads nothing yet. */
struct mw_segment_reader *mw_segment_reader_new(const struct mw_replay_input *input);
void mw_segment_reader_free(struct mw_segment_reader *reader);

const char *mw_segment_reader_path(const struct mw_segment_reader *reader);

/* It lives as long as the reader, and moves with it. */
const struct mw_recording_position *
mw_segment_reader_position(const struct mw_segment_reader *reader);

/* The first head. An error unless the file is a recording of a known version. */
struct mw_error *mw_segment_reader_start(struct mw_segment_reader *reader,
					 enum mw_recording_item *item);
struct mw_error *mw_segment_reader_next(struct mw_segment_reader *reader,
					enum mw_recording_item *item);

/* Whether any byte follows. Nothing can be read after this. */
struct mw_error *mw_segment_reader_has_more(struct mw_segment_reader *reader, bool *more);

/*
 * Goes forward to just before the head of the last segment whose checkpoint is whole and not after
 * time_ns, if there is one. The input may be a pipe, so it holds up to a segment in memory.
 */
struct mw_error *mw_segment_reader_seek(struct mw_segment_reader *reader, uint64_t time_ns,
					bool *moved);

#endif

/* The events of one recording: its header is checked, and its chunks are verified and unpacked. */
#ifndef MW_RECORD_READER_H
#define MW_RECORD_READER_H

#include "record/replay.h"

enum mw_reader_end {
	MW_READER_WHOLE,
	MW_READER_CUT,
	MW_READER_DAMAGED, /* A chunk fails its checksum. */
	MW_READER_TRAILED, /* It is whole, and more bytes follow. */
};

struct mw_reader;

/* Takes the input, and reads nothing yet. */
struct mw_reader *mw_reader_new(const struct mw_replay_input *input, struct mw_stacks *stacks);
void mw_reader_free(struct mw_reader *reader);

/* Reads the header. */
struct mw_error *mw_reader_start(struct mw_reader *reader, bool needs_addresses);

/* *event is valid until the next call, and NULL after the last event that can be read. */
struct mw_error *mw_reader_next(struct mw_reader *reader, const struct mw_event **event);

/* After the last event: why there are no more, and how many bytes of the file were good. */
enum mw_reader_end mw_reader_end(const struct mw_reader *reader, uint64_t *good_bytes);
const char *mw_reader_path(const struct mw_reader *reader);

#endif

/* Turns the records of unpacked chunks back into events. No input can harm it. */
#ifndef MW_RECORD_DECODE_H
#define MW_RECORD_DECODE_H

#include "core/event.h"

struct mw_decoder;

/*
 * What the records define is added to stacks, and events carry its ids there. It stands at the
 * beginning of a first segment of the newest version.
 */
struct mw_decoder *mw_decoder_new(struct mw_stacks *stacks, bool addresses);
void mw_decoder_free(struct mw_decoder *decoder);
MW_DEFINE_DROP(mw_decoder)

/* Forgets all definitions and the rest of the chunk. The arguments are those of a segment's head.
 */
void mw_decoder_begin_segment(struct mw_decoder *decoder, uint32_t version, uint64_t time_ns,
			      uint64_t addr);

/* The bytes stay valid until the next chunk is fed. */
void mw_decoder_feed(struct mw_decoder *decoder, const uint8_t *plain, size_t len_bytes);

/* Valid until the next call. NULL at the chunk's end, at the recording's, and after a problem. */
const struct mw_event *mw_decoder_next(struct mw_decoder *decoder);

/* What was wrong with the records, or NULL. */
const char *mw_decoder_problem(const struct mw_decoder *decoder);

/* Whether the record that ends a whole recording has been read. */
bool mw_decoder_finished(const struct mw_decoder *decoder);

/* Whether it has left out something that a newer release wrote. */
bool mw_decoder_skipped(const struct mw_decoder *decoder);

#endif

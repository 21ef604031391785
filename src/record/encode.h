/* Turns events into records. */
#ifndef MW_RECORD_ENCODE_H
#define MW_RECORD_ENCODE_H

#include "record/format.h"
#include "util/spool.h"

/* What tells one block event from another, but for its time and address. */
struct mw_template_key {
	uint64_t words[8];
};

/* All zeros but `addresses` is a fresh one. */
struct mw_encoder {
	struct mw_template_key keys[MW_TEMPLATE_SLOTS];
	bool addresses;
	uint64_t time_ns, addr;
};

void mw_encode_event(struct mw_encoder *encoder, const struct mw_event *event,
		     struct mw_spool *spool);

/* The parts of a record. */
void mw_append_number(struct mw_buffer *out, uint64_t number);
void mw_append_text(struct mw_buffer *out, const char *text);
void mw_append_event(struct mw_buffer *out, const struct mw_event *event);

#endif

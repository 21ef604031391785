/* Turns events, and what their ids stand for, into records. */
#ifndef MW_RECORD_ENCODE_H
#define MW_RECORD_ENCODE_H

#include "core/names.h"
#include "record/format.h"
#include "util/spool.h"

/* What tells one block event from another, but for its time and address. */
struct mw_pattern {
	uint64_t words[8];
};

/* All zeros but `addresses` is a fresh one. */
struct mw_encoder {
	struct mw_pattern patterns[MW_PATTERN_SLOTS];
	bool addresses;
	uint64_t time_ns, addr;
};

void mw_encode_event(struct mw_encoder *encoder, const struct mw_event *event,
		     struct mw_spool *spool);

/*
 * Appends the record of the next string, frame or stack that is within `wanted` and not yet within
 * `defined`, and counts it there. False if there is none.
 */
bool mw_encode_definition(struct mw_names *names, const struct mw_stacks_counts *wanted,
			  struct mw_stacks_counts *defined, struct mw_buffer *out);

#endif

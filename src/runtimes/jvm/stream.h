/* HotSpot's compressed streams: the numbers of scopes, and line tables. */
#ifndef MW_RUNTIMES_JVM_STREAM_H
#define MW_RUNTIMES_JVM_STREAM_H

#include <stdbool.h>

#include "util/bytes.h"

#define MW_JVM_MAX_NUMBER_BYTES 5

struct mw_jvm_stream {
	struct mw_bytes rest;
	unsigned version; /* Java's: the coding changed in 20. */
	bool failed;      /* It ran out, or is not in this coding. */
};

uint32_t mw_jvm_stream_number(struct mw_jvm_stream *stream);

/* The line of a bytecode index, as the JVM's own stack traces have it; 0 if there is none. */
uint32_t mw_jvm_stream_line(struct mw_jvm_stream table, uint32_t bci);

#endif

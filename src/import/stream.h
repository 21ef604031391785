/* The bytes of a file or a pipe, unpacked if they are gzip or zstd, with a look ahead. */
#ifndef MW_IMPORT_STREAM_H
#define MW_IMPORT_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"
#include "util/scoped.h"

struct mw_bytes {
	const uint8_t *data;
	size_t len;
};

struct mw_stream;

/* "-" is stdin. */
struct mw_error *mw_stream_open(const char *path, struct mw_stream **stream);

/* The same for a descriptor, which it takes. */
struct mw_error *mw_stream_open_fd(const char *name, int fd, struct mw_stream **stream);

/* The same for bytes in memory, which outlive the stream. */
struct mw_error *mw_stream_open_memory(const char *name, struct mw_bytes bytes,
				       struct mw_stream **stream);
void mw_stream_free(struct mw_stream *stream);
MW_DEFINE_DROP(mw_stream)

/* For messages: the path, or "standard input". */
const char *mw_stream_name(const struct mw_stream *stream);

/*
 * Shows what comes next without consuming it: at least want_bytes, and fewer only at the end.
 * The bytes are valid until the next peek. The buffer grows with what is really there, so the
 * caller bounds want_bytes.
 */
struct mw_error *mw_stream_peek(struct mw_stream *stream, size_t want_bytes,
				struct mw_bytes *bytes);

/* Consumes bytes that the last peek showed. */
void mw_stream_skip(struct mw_stream *stream, size_t len_bytes);

/* How many (unpacked) bytes were consumed. */
uint64_t mw_stream_offset(const struct mw_stream *stream);

/* Whether the end came in the middle of compressed data. What was before it is delivered. */
bool mw_stream_was_cut(const struct mw_stream *stream);

/* Whether opening the path again gives the same bytes. */
bool mw_stream_is_file(const struct mw_stream *stream);

#endif

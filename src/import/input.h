/* The bytes of a file or a pipe, unpacked if they are gzip or zstd, with a look ahead. */
#ifndef MW_IMPORT_INPUT_H
#define MW_IMPORT_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/bytes.h"
#include "util/error.h"
#include "util/scoped.h"

struct mw_input;

/* "-" is stdin. */
struct mw_error *mw_input_open(const char *path, struct mw_input **stream);

/* The same for a descriptor, which it takes. */
struct mw_error *mw_input_open_fd(const char *name, int fd, struct mw_input **stream);

/* The same for bytes in memory, which outlive the stream. */
struct mw_error *mw_input_open_memory(const char *name, struct mw_bytes bytes,
				      struct mw_input **stream);
void mw_input_free(struct mw_input *stream);
MW_DEFINE_DROP(mw_input)

/* For messages: the path, or "standard input". */
const char *mw_input_name(const struct mw_input *stream);

/*
 * Shows what comes next without consuming it: at least want_bytes, and fewer only at the end.
 * The bytes are valid until the next peek. The buffer grows with what is really there, so the
 * caller bounds want_bytes.
 */
struct mw_error *mw_input_peek(struct mw_input *stream, size_t want_bytes, struct mw_bytes *bytes);

/* Consumes bytes that the last peek showed. */
void mw_input_skip(struct mw_input *stream, size_t len_bytes);

/* How many (unpacked) bytes were consumed. */
uint64_t mw_input_offset(const struct mw_input *stream);

/* Whether the end came in the middle of compressed data. What was before it is delivered. */
bool mw_input_was_cut(const struct mw_input *stream);

/* Whether opening the path again gives the same bytes. */
bool mw_input_is_file(const struct mw_input *stream);

#endif

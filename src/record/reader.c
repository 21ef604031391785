#include "record/reader.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <zstd.h>

#include "record/decode.h"
#include "record/format.h"
#include "util/vec.h"

struct mw_reader {
	struct mw_replay_input input;
	char *path;
	struct mw_stacks *stacks;
	struct mw_decoder *decoder;
	ZSTD_DCtx *zstd;
	MW_VEC(uint8_t) packed, plain;
	uint64_t chunk_offset, good_bytes;
	bool ended;
	enum mw_reader_end end;
};

/* Sets *whole unless the file ends first. */
static struct mw_error *read_exactly(const struct mw_reader *reader, void *buffer, size_t len_bytes,
				     bool *whole)
{
	for (size_t done = 0, got = 0; done < len_bytes; done += got) {
		struct mw_error *error = reader->input.read(
			reader->input.context, (char *)buffer + done, len_bytes - done, &got);

		if (error || !got) {
			*whole = false;
			return error;
		}
	}
	*whole = true;
	return NULL;
}

struct mw_error *mw_reader_start(struct mw_reader *reader, bool needs_addresses)
{
	struct {
		char magic[MW_RECORDING_MAGIC_BYTES];
		uint32_t version, flags;
	} header;
	bool whole = false;
	struct mw_error *error = read_exactly(reader, &header, MW_HEADER_BYTES, &whole);

	_Static_assert(sizeof(header) == MW_HEADER_BYTES, "the header has no padding");
	if (error)
		return error;
	if (!whole || memcmp(header.magic, MW_RECORDING_MAGIC, sizeof(header.magic)) != 0 ||
	    !header.version)
		return mw_error_new(0, "give a file that memwatch --record wrote",
				    "%s does not begin with the header of a recording",
				    reader->path);
	if (le32toh(header.version) > MW_RECORDING_VERSION)
		return mw_error_new(0, "open it with a newer memwatch",
				    "%s is a recording of format version %" PRIu32
				    ", and this memwatch reads up to version %d",
				    reader->path, le32toh(header.version), MW_RECORDING_VERSION);

	bool addresses = le32toh(header.flags) & MW_RECORDING_ADDRESSES;

	if (needs_addresses && !addresses)
		return mw_error_new(
			0, "record again with --record-addresses",
			"%s has no addresses, which --alignment, --false-sharing and --log need",
			reader->path);
	reader->decoder = mw_decoder_new(reader->stacks, addresses);
	reader->good_bytes = MW_HEADER_BYTES;
	return NULL;
}

static struct mw_error *refuse(const struct mw_reader *reader, const char *fault)
{
	return mw_error_new(0, "copy the file again, or make a new recording",
			    "%s is not a valid recording: in the chunk at offset %" PRIu64 ", %s",
			    reader->path, reader->chunk_offset, fault);
}

static struct mw_error *unpack(struct mw_reader *reader, uint32_t packed_bytes,
			       uint32_t plain_bytes)
{
	/* The spare byte shows a chunk that holds more than it says. */
	ZSTD_outBuffer output = { MW_VEC_RESERVE(&reader->plain, plain_bytes + 1), plain_bytes + 1,
				  0 };
	ZSTD_inBuffer input = { reader->packed.items, packed_bytes, 0 };

	while (input.pos < input.size && output.pos < output.size) {
		size_t result = ZSTD_decompressStream(reader->zstd, &output, &input);

		if (ZSTD_isError(result))
			return refuse(reader, ZSTD_getErrorName(result));
	}
	if (output.pos != plain_bytes)
		return refuse(reader, "the unpacked length is not the stated one");
	mw_decoder_feed(reader->decoder, reader->plain.items, plain_bytes);
	return NULL;
}

static struct mw_error *stop(struct mw_reader *reader, enum mw_reader_end end,
			     struct mw_error *error)
{
	reader->ended = true;
	reader->end = end;
	return error;
}

static struct mw_error *read_chunk(struct mw_reader *reader)
{
	uint32_t head[MW_CHUNK_WORDS];
	bool finished = mw_decoder_finished(reader->decoder);
	bool whole = false;
	struct mw_error *error = read_exactly(reader, head, finished ? 1 : sizeof(head), &whole);

	if (finished)
		return stop(reader, whole ? MW_READER_TRAILED : MW_READER_WHOLE, error);
	if (!whole)
		return stop(reader, MW_READER_CUT, error);

	uint32_t packed_bytes = le32toh(head[MW_CHUNK_PACKED_BYTES]);
	uint32_t plain_bytes = le32toh(head[MW_CHUNK_PLAIN_BYTES]);

	if (!packed_bytes || packed_bytes > MW_MAX_CHUNK_BYTES || plain_bytes > MW_MAX_CHUNK_BYTES)
		return stop(reader, MW_READER_DAMAGED, NULL);
	error = read_exactly(reader, MW_VEC_RESERVE(&reader->packed, packed_bytes), packed_bytes,
			     &whole);
	if (!whole)
		return stop(reader, MW_READER_CUT, error);
	if (mw_chunk_checksum(head, reader->packed.items, packed_bytes) !=
	    le32toh(head[MW_CHUNK_CHECKSUM]))
		return stop(reader, MW_READER_DAMAGED, NULL);
	reader->chunk_offset = reader->good_bytes;
	reader->good_bytes += sizeof(head) + packed_bytes;
	return unpack(reader, packed_bytes, plain_bytes);
}

struct mw_error *mw_reader_next(struct mw_reader *reader, const struct mw_event **event)
{
	while (!(*event = mw_decoder_next(reader->decoder)) && !reader->ended) {
		const char *fault = mw_decoder_fault(reader->decoder);
		struct mw_error *error = fault ? refuse(reader, fault) : read_chunk(reader);

		if (error)
			return error;
	}
	return NULL;
}

enum mw_reader_end mw_reader_end(const struct mw_reader *reader, uint64_t *good_bytes)
{
	*good_bytes = reader->good_bytes;
	return reader->end;
}

const char *mw_reader_path(const struct mw_reader *reader)
{
	return reader->path;
}

struct mw_reader *mw_reader_new(const struct mw_replay_input *input, struct mw_stacks *stacks)
{
	struct mw_reader *reader = mw_alloc(1, sizeof(*reader));

	reader->input = *input;
	reader->path = mw_strdup(input->path);
	reader->stacks = stacks;
	reader->zstd = ZSTD_createDCtx();
	if (!reader->zstd)
		mw_alloc_fail();
	ZSTD_DCtx_setParameter(reader->zstd, ZSTD_d_windowLogMax, MW_MAX_WINDOW_LOG);
	return reader;
}

void mw_reader_free(struct mw_reader *reader)
{
	if (!reader)
		return;
	if (reader->input.close)
		reader->input.close(reader->input.context);
	mw_decoder_free(reader->decoder);
	ZSTD_freeDCtx(reader->zstd);
	MW_VEC_FREE(&reader->packed);
	MW_VEC_FREE(&reader->plain);
	free(reader->path);
	free(reader);
}

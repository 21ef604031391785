#include "record/writer.h"

#include <endian.h>
#include <string.h>
#include <zstd.h>

#include "record/encode.h"

#define COMPRESSION_LEVEL 3
#define WINDOW_LOG 23
#define DEFINITIONS_PER_CHUNK_BYTES (1 << 20)

struct mw_recorder {
	struct mw_sink sink;
	struct mw_spool spool;
	struct mw_encoder encoder;

	/* For the spool's thread. */
	struct mw_names *names;
	uint32_t header_flags;
	bool has_header;
	struct mw_stacks_counts defined;
	struct mw_buffer plain;
	ZSTD_CCtx *zstd;
};

static void add_header(const struct mw_recorder *recorder, struct mw_buffer *out)
{
	const uint32_t words[] = { htole32(MW_RECORDING_VERSION), htole32(recorder->header_flags) };

	mw_buffer_add(out, MW_RECORDING_MAGIC, MW_RECORDING_MAGIC_BYTES);
	mw_buffer_add(out, words, sizeof(words));
}

/* All chunks are one zstd stream, so that each can refer to those before it. */
static void add_chunk(struct mw_recorder *recorder, bool last, struct mw_buffer *out)
{
	ZSTD_inBuffer input = { recorder->plain.items, recorder->plain.count, 0 };
	size_t packed_at = out->count + MW_CHUNK_HEAD_BYTES;
	ZSTD_outBuffer output = { .pos = packed_at };

	for (size_t left = 1; left;) {
		MW_VEC_RESERVE(out, output.pos + ZSTD_CStreamOutSize());
		output.dst = out->items;
		output.size = out->capacity;
		left = ZSTD_compressStream2(recorder->zstd, &output, &input,
					    last ? ZSTD_e_end : ZSTD_e_flush);
		if (ZSTD_isError(left))
			mw_alloc_fail();
	}

	uint32_t packed_bytes = (uint32_t)(output.pos - packed_at);
	uint32_t head[MW_CHUNK_WORDS] = {
		[MW_CHUNK_PACKED_BYTES] = htole32(packed_bytes),
		[MW_CHUNK_PLAIN_BYTES] = htole32((uint32_t)input.size),
	};

	head[MW_CHUNK_CHECKSUM] =
		htole32(mw_chunk_checksum(head, out->items + packed_at, packed_bytes));
	memcpy(out->items + out->count, head, sizeof(head));
	out->count = output.pos;
	recorder->plain.count = 0;
}

static void convert(void *context, const uint8_t *records, size_t len_bytes, bool last,
		    struct mw_buffer *out)
{
	struct mw_recorder *recorder = context;
	struct mw_stacks_counts wanted = mw_stacks_count(mw_names_stacks(recorder->names));

	if (!recorder->has_header) {
		add_header(recorder, out);
		recorder->has_header = true;
		return;
	}
	while (len_bytes &&
	       mw_encode_definition(recorder->names, &wanted, &recorder->defined, &recorder->plain))
		if (recorder->plain.count >= DEFINITIONS_PER_CHUNK_BYTES)
			add_chunk(recorder, false, out);
	mw_buffer_add(&recorder->plain, records, len_bytes);
	if (last)
		mw_buffer_add(&recorder->plain, &(uint8_t){ MW_TAG_FINISH }, 1);
	add_chunk(recorder, last, out);
}

static void take(struct mw_sink *sink, const struct mw_event *event)
{
	struct mw_recorder *recorder = (struct mw_recorder *)sink;

	mw_encode_event(&recorder->encoder, event, &recorder->spool);
}

static void free_recorder(struct mw_recorder *recorder)
{
	ZSTD_freeCCtx(recorder->zstd);
	MW_VEC_FREE(&recorder->plain);
	free(recorder);
}

struct mw_error *mw_recorder_new(int fd, const char *path, struct mw_names *names, bool addresses,
				 bool live, struct mw_recorder **recorder)
{
	struct mw_recorder *fresh = mw_alloc(1, sizeof(*fresh));
	const struct mw_spool_options options = { path, "the recording", live, convert, fresh };

	fresh->sink.take = take;
	fresh->encoder.addresses = addresses;
	fresh->header_flags = addresses ? MW_RECORDING_ADDRESSES : 0;
	fresh->names = names;
	fresh->zstd = ZSTD_createCCtx();
	if (!fresh->zstd)
		mw_alloc_fail();
	ZSTD_CCtx_setParameter(fresh->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(fresh->zstd, ZSTD_c_windowLog, WINDOW_LOG);

	struct mw_error *error = mw_spool_open(&fresh->spool, fd, &options);

	if (error)
		free_recorder(fresh);
	else
		*recorder = fresh;
	return error;
}

struct mw_sink *mw_recorder_sink(struct mw_recorder *recorder)
{
	return &recorder->sink;
}

struct mw_error *mw_recorder_close(struct mw_recorder *recorder)
{
	if (!recorder)
		return NULL;

	struct mw_error *error = mw_spool_close(&recorder->spool);

	free_recorder(recorder);
	return error;
}

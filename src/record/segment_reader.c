#include "record/segment_reader.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "util/spool.h"

struct mw_segment_reader {
	struct mw_replay_input input;
	char *path;
	struct mw_recording_position position;
	struct mw_buffer packed;
	/* What a seek has taken from the input, to be read again from ahead_at on. */
	struct mw_buffer ahead;
	size_t ahead_at;
	bool is_seeking;
};

/* Sets *whole unless the file ends first. */
static struct mw_error *read_exactly(struct mw_segment_reader *reader, void *buffer,
				     size_t len_bytes, bool *whole)
{
	size_t done = MW_MIN(len_bytes, reader->ahead.count - reader->ahead_at);

	if (done)
		memcpy(buffer, reader->ahead.items + reader->ahead_at, done);
	reader->ahead_at += done;
	*whole = false;
	for (size_t got = 0; done < len_bytes; done += got) {
		struct mw_error *error = reader->input.read(
			reader->input.context, (char *)buffer + done, len_bytes - done, &got);

		if (error || !got)
			return error;
		if (reader->is_seeking) {
			mw_buffer_add(&reader->ahead, (char *)buffer + done, got);
			reader->ahead_at += got;
		}
	}
	*whole = true;
	return NULL;
}

static bool continues(const struct mw_recording_position *position,
		      const struct mw_segment_head *head)
{
	return le32toh(head->prefix.version) == position->version &&
	       le32toh(head->prefix.flags) == position->flags &&
	       le64toh(head->number) == position->number + 1 &&
	       le64toh(head->previous_bytes) == position->offset - position->segment_offset;
}

/* The first known_bytes of the head have been read. */
static struct mw_error *read_head(struct mw_segment_reader *reader, struct mw_segment_head *head,
				  size_t known_bytes, enum mw_recording_item *item)
{
	struct mw_recording_position *position = &reader->position;
	bool whole = false;
	struct mw_error *error = read_exactly(reader, (char *)head + known_bytes,
					      sizeof(*head) - known_bytes, &whole);

	*item = whole ? MW_ITEM_DAMAGED : MW_ITEM_CUT;
	if (!whole || mw_segment_checksum(head) != le32toh(head->checksum) ||
	    (position->offset && !continues(position, head)))
		return error;
	position->number = le64toh(head->number);
	position->time_ns = le64toh(head->time_ns);
	position->addr = le64toh(head->addr);
	position->segment_offset = position->offset;
	position->offset += sizeof(*head);
	position->checkpoint_end = position->offset + MW_MIN(le64toh(head->checkpoint_bytes),
							     UINT64_MAX - position->offset);
	*item = MW_ITEM_HEAD;
	return NULL;
}

struct mw_error *mw_segment_reader_start(struct mw_segment_reader *reader,
					 enum mw_recording_item *item)
{
	struct mw_recording_position *position = &reader->position;
	struct mw_segment_head head;
	bool whole = false;
	struct mw_error *error = read_exactly(reader, &head, sizeof(head.prefix), &whole);

	if (error)
		return error;
	if (!whole || !head.prefix.version ||
	    memcmp(head.prefix.magic, MW_RECORDING_MAGIC, MW_RECORDING_MAGIC_BYTES) != 0)
		return mw_error_new(0, "give a file that memwatch --record wrote",
				    "%s does not begin with the header of a recording",
				    reader->path);
	position->version = le32toh(head.prefix.version);
	position->flags = le32toh(head.prefix.flags);
	if (position->version > MW_RECORDING_VERSION)
		return mw_error_new(0, "open it with a newer memwatch",
				    "%s is a recording of format version %" PRIu32
				    ", and this memwatch reads up to version %d",
				    reader->path, position->version, MW_RECORDING_VERSION);
	if (position->version > 1)
		return read_head(reader, &head, sizeof(head.prefix), item);
	position->offset = sizeof(head.prefix);
	*item = MW_ITEM_HEAD;
	return NULL;
}

static struct mw_error *read_chunk(struct mw_segment_reader *reader,
				   const uint32_t head[MW_CHUNK_WORDS],
				   enum mw_recording_item *item)
{
	struct mw_recording_position *position = &reader->position;
	uint32_t packed_bytes = le32toh(head[MW_CHUNK_PACKED_BYTES]);
	uint32_t plain_bytes = le32toh(head[MW_CHUNK_PLAIN_BYTES]);
	bool whole = false;

	*item = MW_ITEM_DAMAGED;
	if (!packed_bytes || packed_bytes > MW_MAX_CHUNK_BYTES ||
	    (plain_bytes > MW_MAX_CHUNK_BYTES && plain_bytes != MW_CHUNK_IS_OPAQUE))
		return NULL;

	uint8_t *packed = MW_VEC_RESERVE(&reader->packed, packed_bytes);
	struct mw_error *error = read_exactly(reader, packed, packed_bytes, &whole);

	if (!whole)
		*item = MW_ITEM_CUT;
	if (!whole ||
	    mw_chunk_checksum(head, packed, packed_bytes) != le32toh(head[MW_CHUNK_CHECKSUM]))
		return error;
	position->packed = packed;
	position->packed_bytes = packed_bytes;
	position->plain_bytes = plain_bytes;
	position->chunk_offset = position->offset;
	position->offset += MW_CHUNK_HEAD_BYTES + packed_bytes;
	*item = MW_ITEM_CHUNK;
	return NULL;
}

struct mw_error *mw_segment_reader_next(struct mw_segment_reader *reader,
					enum mw_recording_item *item)
{
	union {
		uint32_t chunk[MW_CHUNK_WORDS];
		struct mw_segment_head segment;
	} head;
	bool whole = false;
	struct mw_error *error = read_exactly(reader, &head, sizeof(head.chunk), &whole);

	_Static_assert(sizeof(head.chunk) == MW_RECORDING_MAGIC_BYTES,
		       "either can be told by these");
	*item = MW_ITEM_CUT;
	if (!whole)
		return error;
	if (reader->position.version > 1 &&
	    !memcmp(head.segment.prefix.magic, MW_RECORDING_MAGIC, MW_RECORDING_MAGIC_BYTES))
		return read_head(reader, &head.segment, sizeof(head.chunk), item);
	return read_chunk(reader, head.chunk, item);
}

struct mw_error *mw_segment_reader_has_more(struct mw_segment_reader *reader, bool *more)
{
	return read_exactly(reader, &(uint8_t){ 0 }, 1, more);
}

static void drop_ahead(struct mw_segment_reader *reader, size_t len_bytes)
{
	if (!len_bytes)
		return;
	reader->ahead.count -= len_bytes;
	reader->ahead_at -= len_bytes;
	memmove(reader->ahead.items, reader->ahead.items + len_bytes, reader->ahead.count);
}

struct mw_error *mw_segment_reader_seek(struct mw_segment_reader *reader, uint64_t time_ns,
					bool *moved)
{
	struct mw_recording_position *position = &reader->position;
	struct mw_recording_position chosen = *position; /* Where `ahead` begins. */
	struct mw_recording_position before_head = chosen;
	struct mw_error *error = NULL;

	*moved = false;
	if (position->version == 1)
		return NULL;
	drop_ahead(reader, reader->ahead_at);
	reader->is_seeking = true;
	for (;;) {
		struct mw_recording_position before = *position;
		enum mw_recording_item item = MW_ITEM_CUT;

		error = mw_segment_reader_next(reader, &item);
		if (item == MW_ITEM_HEAD && position->time_ns <= time_ns)
			before_head = before;
		else if (item != MW_ITEM_CHUNK)
			break;
		if (position->number != chosen.number &&
		    position->offset >= position->checkpoint_end) {
			drop_ahead(reader, before_head.offset - chosen.offset);
			chosen = before_head;
			*moved = true;
		}
	}
	*position = chosen;
	reader->ahead_at = 0;
	reader->is_seeking = false;
	return error;
}

const struct mw_recording_position *
mw_segment_reader_position(const struct mw_segment_reader *reader)
{
	return &reader->position;
}

struct mw_segment_reader *mw_segment_reader_new(const struct mw_replay_input *input)
{
	struct mw_segment_reader *reader = mw_alloc(1, sizeof(*reader));

	reader->input = *input;
	reader->path = mw_strdup(input->path);
	return reader;
}

const char *mw_segment_reader_path(const struct mw_segment_reader *reader)
{
	return reader->path;
}

void mw_segment_reader_free(struct mw_segment_reader *reader)
{
	if (!reader)
		return;
	if (reader->input.close)
		reader->input.close(reader->input.context);
	MW_VEC_FREE(&reader->packed);
	MW_VEC_FREE(&reader->ahead);
	free(reader->path);
	free(reader);
}

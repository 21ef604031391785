#include "runtimes/v8/objects.h"

#include <limits.h>

#include "util/alloc.h"

#define TAG_MASK UINT64_C(7)
#define WEAK_BIT UINT64_C(2)
#define MAX_FORWARDS 3
#define MAX_KNOWN_MAPS 4096
#define MAX_ARRAY_BYTES (64 << 20)

static bool is_pointer(uint64_t word)
{
	return (word & TAG_MASK) == MW_V8_HEAP_TAG && word > UINT16_MAX;
}

/* The type of a map's instances, and that map's own map. */
static int32_t read_map(const struct mw_v8_heap *heap, uint64_t map, uint64_t *meta_map)
{
	const size_t type_at = (size_t)heap->layout.constants.map_instance_type;
	uint8_t bytes[2 * MW_V8_WORD];

	if (!is_pointer(map) || type_at > sizeof(bytes) - sizeof(uint16_t) ||
	    !mw_memory_read(heap->memory, map - MW_V8_HEAP_TAG, bytes, sizeof(bytes)))
		return MW_V8_NO_TYPE;
	*meta_map = mw_little_endian(bytes, MW_V8_WORD);
	return (int32_t)mw_little_endian(bytes + type_at, sizeof(uint16_t));
}

/*
 * The maps of the types that we look for are in the read-only space, and never move. Others do, but
 * a stale entry then takes one type that we do not look for to be another.
 */
static int32_t instance_type(struct mw_v8_heap *heap, uint64_t map)
{
	const struct mw_map_slot *known = mw_map_find(&heap->types, map);
	uint64_t meta_map = 0;

	if (known)
		return (int32_t)known->number;

	int32_t type = read_map(heap, map, &meta_map);

	if (read_map(heap, meta_map, &meta_map) != heap->layout.constants.map_type)
		return MW_V8_NO_TYPE;
	if (heap->types.count == MAX_KNOWN_MAPS)
		mw_map_clear(&heap->types);
	mw_map_put(&heap->types, map)->number = (uint64_t)type;
	return type;
}

int32_t mw_v8_load(struct mw_v8_heap *heap, uint64_t tagged, struct mw_v8_object *object)
{
	tagged &= ~WEAK_BIT;
	for (int forwards = 0; forwards < MAX_FORWARDS && is_pointer(tagged); forwards++) {
		*object = (struct mw_v8_object){ .addr = tagged - MW_V8_HEAP_TAG };
		mw_memory_read_some(heap->memory, object->addr, object->bytes,
				    sizeof(object->bytes));

		uint64_t map = mw_little_endian(object->bytes, MW_V8_WORD);

		if (map & MW_V8_HEAP_TAG)
			return object->type = instance_type(heap, map);
		/* The collector has left the address of the copy, with no tag, in the map's place.
		 */
		tagged = map + MW_V8_HEAP_TAG;
	}
	*object = (struct mw_v8_object){ .type = MW_V8_NO_TYPE };
	return MW_V8_NO_TYPE;
}

uint64_t mw_v8_field(const struct mw_v8_heap *heap, const struct mw_v8_object *object,
		     int64_t offset)
{
	uint64_t word = 0;

	if (offset < 0 || !object->addr)
		return 0;
	if ((size_t)offset + sizeof(word) <= sizeof(object->bytes))
		return mw_little_endian(object->bytes + offset, sizeof(word));
	if (!mw_memory_read(heap->memory, object->addr + (uint64_t)offset, &word, sizeof(word)))
		return 0;
	return word;
}

uint64_t mw_v8_element(const struct mw_v8_heap *heap, const struct mw_v8_object *array,
		       int64_t index)
{
	if (index < 0 || index >= mw_v8_length(heap, array))
		return 0;
	return mw_v8_field(heap, array, MW_V8_ARRAY_HEADER + index * MW_V8_WORD);
}

struct mw_v8_stream mw_v8_stream_of(struct mw_v8_heap *heap, uint64_t array, int32_t header_bytes)
{
	struct mw_v8_object object;

	if (mw_v8_load(heap, array, &object) == MW_V8_NO_TYPE)
		return (struct mw_v8_stream){ .failed = true };

	const int32_t length = mw_v8_length(heap, &object);
	const uint64_t start = object.addr + (uint64_t)header_bytes;

	return (struct mw_v8_stream){ .memory = heap->memory,
				      .addr = start,
				      .end = start + (uint64_t)length,
				      .failed = length <= 0 || length > MAX_ARRAY_BYTES };
}

uint8_t mw_v8_next_byte(struct mw_v8_stream *stream)
{
	if (mw_v8_has_more(stream) && stream->addr - stream->buffer_addr >= stream->buffer_bytes) {
		stream->buffer_addr = stream->addr;
		stream->buffer_bytes = mw_memory_read_some(
			stream->memory, stream->addr, stream->buffer,
			MW_MIN(sizeof(stream->buffer), stream->end - stream->addr));
	}
	stream->failed = !mw_v8_has_more(stream) || !stream->buffer_bytes;
	return stream->failed ? 0 : stream->buffer[stream->addr++ - stream->buffer_addr];
}

uint32_t mw_v8_next_fixed(struct mw_v8_stream *stream, unsigned len_bytes)
{
	uint32_t value = 0;

	stream->failed |= len_bytes > sizeof(value);
	for (unsigned i = 0; i < len_bytes && !stream->failed; i++)
		value |= (uint32_t)mw_v8_next_byte(stream) << (i * CHAR_BIT);
	return value;
}

uint64_t mw_v8_next_varint(struct mw_v8_stream *stream)
{
	enum {
		BITS = 7,
		MORE = 1 << BITS
	};
	uint64_t value = 0;

	for (unsigned shift = 0; shift < sizeof(value) * CHAR_BIT; shift += BITS) {
		uint8_t byte = mw_v8_next_byte(stream);

		value |= (uint64_t)(byte & (MORE - 1)) << shift;
		if (!(byte & MORE))
			return value;
	}
	stream->failed = true;
	return 0;
}

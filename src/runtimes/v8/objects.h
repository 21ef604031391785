/*
 * Reading V8's heap. Any word may be garbage, so every read can fail, and yields an object of no
 * type or a word of 0 when it does.
 */
#ifndef MW_RUNTIMES_V8_OBJECTS_H
#define MW_RUNTIMES_V8_OBJECTS_H

#include "runtimes/v8/layout.h"
#include "target/memory.h"
#include "util/map.h"

#define MW_V8_WORD 8
#define MW_V8_HEAP_TAG 1
#define MW_V8_NO_TYPE (-1)
#define MW_V8_ARRAY_LENGTH 8
#define MW_V8_ARRAY_HEADER 16

struct mw_v8_heap {
	struct mw_v8_layout layout;
	struct mw_memory memory;
	struct mw_map types; /* By the address of a map. */
};

/* The start of an object. One read brings all the fields that we want of most. */
struct mw_v8_object {
	uint64_t addr; /* With no tag. If a collection has copied the object, the copy's. */
	int32_t type;
	uint8_t bytes[128];
};

/* The pointer may be weak. Returns the object's type. */
int32_t mw_v8_load(struct mw_v8_heap *heap, uint64_t tagged, struct mw_v8_object *object);

uint64_t mw_v8_field(const struct mw_v8_heap *heap, const struct mw_v8_object *object,
		     int64_t offset);

/* Of a FixedArray or its kin. */
uint64_t mw_v8_element(const struct mw_v8_heap *heap, const struct mw_v8_object *array,
		       int64_t index);

static inline bool mw_v8_is_smi(uint64_t word)
{
	return (uint32_t)word == 0;
}

static inline int32_t mw_v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

static inline int32_t mw_v8_length(const struct mw_v8_heap *heap, const struct mw_v8_object *array)
{
	uint64_t length = mw_v8_field(heap, array, MW_V8_ARRAY_LENGTH);

	return mw_v8_is_smi(length) ? mw_v8_smi(length) : 0;
}

/* Bytes of the target, read as they are wanted. */
struct mw_v8_stream {
	struct mw_memory memory;
	uint64_t addr, end;
	bool failed; /* Something was wanted that is not there. */
	uint64_t buffer_addr;
	size_t buffer_bytes;
	uint8_t buffer[1024];
};

/* The contents of a ByteArray or its kin, which follow a header. */
struct mw_v8_stream mw_v8_stream_of(struct mw_v8_heap *heap, uint64_t array, int32_t header_bytes);

uint8_t mw_v8_next_byte(struct mw_v8_stream *stream);
/* Little-endian, of up to four bytes. */
uint32_t mw_v8_next_fixed(struct mw_v8_stream *stream, unsigned len_bytes);
/* Seven bits to a byte, the lowest first. */
uint64_t mw_v8_next_varint(struct mw_v8_stream *stream);

static inline bool mw_v8_has_more(const struct mw_v8_stream *stream)
{
	return !stream->failed && stream->addr < stream->end;
}

#endif

/* The numbers and limits of the recording format, which doc/recordings.md specifies. */
#ifndef MW_RECORD_FORMAT_H
#define MW_RECORD_FORMAT_H

#include <limits.h>
#include <zlib.h>

#include "core/event.h"
#include "record/replay.h"

#define MW_RECORDING_VERSION 2
#define MW_RECORDING_ADDRESSES 1 /* A flag in the head of a segment. */

/* Every version begins with the magic, and these two numbers of 32 bits. */
struct mw_recording_prefix {
	char magic[MW_RECORDING_MAGIC_BYTES];
	uint32_t version, flags;
} __attribute__((packed));

/* As in the file, so its numbers are little-endian. */
struct mw_segment_head {
	struct mw_recording_prefix prefix;
	uint64_t number;
	uint64_t time_ns, addr;    /* What the first differences are from. */
	uint64_t checkpoint_bytes; /* Of the chunks, right after the head, that hold it. */
	uint64_t previous_bytes;   /* Of the whole segment before it. */
	uint32_t checksum;
} __attribute__((packed));

/* A chunk begins with these numbers, of 32 bits each. */
enum mw_chunk_word {
	MW_CHUNK_PACKED_BYTES,
	MW_CHUNK_PLAIN_BYTES,
	MW_CHUNK_CHECKSUM,
	MW_CHUNK_WORDS
};

#define MW_CHUNK_HEAD_BYTES (MW_CHUNK_WORDS * sizeof(uint32_t))

/* In the place of the unpacked length: the chunk is no part of the zstd stream. */
#define MW_CHUNK_IS_OPAQUE UINT32_MAX

#define MW_MAX_CHUNK_BYTES (UINT32_C(64) << 20)
#define MW_MAX_WINDOW_LOG 25
#define MW_MAX_TEXT_BYTES ((size_t)256 << 10)
#define MW_MAX_RECORDED_DEPTH UINT32_C(65536)
#define MW_MAX_RECORDED_VALUES (UINT32_C(4) << 20)
#define MW_MAX_DICTIONARY_BYTES (UINT64_C(1) << 30)
#define MW_MAX_TIME_NS (UINT64_C(1) << 62)
#define MW_MAX_NUMBER_BYTES ((size_t)10)

/* The first byte of a record. */
enum mw_tag {
	MW_TAG_END_SEGMENT, /* Never in a file: asks the writer's thread for a new segment. */
	MW_TAG_FINISH,
	MW_TAG_STRING,
	MW_TAG_FRAME,
	MW_TAG_STACK,
	MW_TAG_TIME,
	MW_TAG_EVENT,
	MW_TAG_TEMPLATE,      /* Stores an event in a slot. */
	MW_TAG_SIZED,         /* And above: a length, and as many bytes. None is in use. */
	MW_TAG_REPEAT = 0x80, /* And above: with the next byte, the slot whose event happens. */
};

#define MW_TEMPLATE_BITS 15
#define MW_TEMPLATE_SLOTS (1 << MW_TEMPLATE_BITS)

static inline size_t mw_slot_of_repeat(size_t tag, size_t byte)
{
	return (tag - MW_TAG_REPEAT) << CHAR_BIT | byte;
}

enum mw_frame_flag {
	MW_FRAME_HAS_OFFSET = 1,
	MW_FRAME_IS_LABEL = 2,
	MW_FRAME_IS_ALLOCATOR = 4,
	MW_FRAME_LANGUAGE_UNIT = 8, /* The flags from this one up are an enum mw_language. */
};

/* The fields of an event, as bits of its mask. Those that are zero are left out. */
enum mw_field {
	MW_FIELD_PID,
	MW_FIELD_TID,
	MW_FIELD_STACK,
	MW_FIELD_OP,
	MW_FIELD_FLAGS,
	MW_FIELD_METRIC,
	MW_FIELD_WORD,
	MW_FIELD_NAME = MW_FIELD_WORD + 5,
	MW_FIELD_DETAIL,
	MW_FIELD_PART,
	MW_FIELD_VALUE_COUNT,
	MW_FIELD_ORIGIN,  /* Its number plus 1. */
	MW_FIELD_STRINGS, /* enum mw_string_values */
	MW_FIELD_COUNT
};

/* Which values are ids of strings: the bits below the highest, from bit 0 and over and over. */
enum mw_string_values {
	MW_NO_STRINGS = 0,
	MW_ALL_STRINGS = 3,
	MW_STRING_FIRST_IN_PAIRS = 5,
};

static inline uint64_t mw_string_values_of(const struct mw_event *event)
{
	static const uint8_t by_kind[MW_EV_COUNT] = {
		[MW_EV_BEGIN] = MW_ALL_STRINGS,
		[MW_EV_PROCESS] = MW_ALL_STRINGS,
		[MW_EV_EXEC] = MW_ALL_STRINGS,
		[MW_EV_CALL] = MW_STRING_FIRST_IN_PAIRS,
	};

	return event->value_count && event->kind < MW_EV_COUNT ? by_kind[event->kind] : 0;
}

static inline bool mw_value_is_string(uint64_t string_values, uint32_t index)
{
	return string_values > 1 &&
	       (string_values >> index % (uint32_t)(63 - __builtin_clzll(string_values)) & 1);
}

/* A difference as a number that is small when the difference is, whatever its sign. */
static inline uint64_t mw_zigzag(uint64_t difference)
{
	return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t mw_unzigzag(uint64_t number)
{
	return number >> 1 ^ (0 - (number & 1));
}

#define MW_NUMBER_BITS 7
#define MW_NUMBER_MORE 0x80

static inline uint8_t *mw_put_number(uint8_t *at, uint64_t number)
{
	for (; number >= MW_NUMBER_MORE; number >>= MW_NUMBER_BITS)
		*at++ = (uint8_t)(number | MW_NUMBER_MORE);
	*at++ = (uint8_t)number;
	return at;
}

static inline uint32_t mw_segment_checksum(const struct mw_segment_head *head)
{
	return (uint32_t)crc32(0, (const void *)head, offsetof(struct mw_segment_head, checksum));
}

/* Of the head's two lengths, and then the packed bytes. */
static inline uint32_t mw_chunk_checksum(const void *head, const uint8_t *packed,
					 uint32_t packed_bytes)
{
	return (uint32_t)crc32(crc32(0, head, MW_CHUNK_CHECKSUM * sizeof(uint32_t)), packed,
			       packed_bytes);
}

#endif

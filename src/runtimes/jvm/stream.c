#include "runtimes/jvm/stream.h"

#define NO_ZEROS_VERSION 20 /* From here on, each byte of a number is one more than its digit. */
#define FIRST_CONTINUING_BYTE 192
#define DIGIT_BITS 6
#define LINE_STEP_BITS 3
#define LONG_PAIR 0xff

static uint8_t next_byte(struct mw_jvm_stream *stream)
{
	if (!stream->rest.len) {
		stream->failed = true;
		return 0;
	}
	stream->rest.len--;
	return *stream->rest.data++;
}

/* This is Pack200's UNSIGNED5. */
uint32_t mw_jvm_stream_number(struct mw_jvm_stream *stream)
{
	const uint32_t excess = stream->version >= NO_ZEROS_VERSION;
	uint32_t number = 0;

	for (unsigned i = 0; i < MW_JVM_MAX_NUMBER_BYTES; i++) {
		uint32_t byte = next_byte(stream);

		stream->failed |= byte < excess;
		number += (byte - excess) << (i * DIGIT_BITS);
		if (byte < FIRST_CONTINUING_BYTE)
			break;
	}
	return number;
}

/* The sign is in the lowest bit. */
static uint32_t next_difference(struct mw_jvm_stream *stream)
{
	uint32_t number = mw_jvm_stream_number(stream);

	return (number >> 1) ^ -(number & 1);
}

/* The entries need not be in order: a loop's condition may follow its body. */
uint32_t mw_jvm_stream_line(struct mw_jvm_stream table, uint32_t bci)
{
	uint32_t start = 0;
	uint32_t line = 0;
	uint32_t best_start = 0;
	uint32_t best_line = 0;

	for (uint8_t pair = next_byte(&table); pair; pair = next_byte(&table)) {
		if (pair == LONG_PAIR) {
			start += next_difference(&table);
			line += next_difference(&table);
		} else {
			start += pair >> LINE_STEP_BITS;
			line += pair & ((1 << LINE_STEP_BITS) - 1);
		}
		if (best_start <= start && start <= bci) {
			best_start = start;
			best_line = line;
		}
		if (start == bci)
			break;
	}
	return table.failed ? 0 : best_line;
}

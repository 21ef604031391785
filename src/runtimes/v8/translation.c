#include "runtimes/v8/translation.h"

#define MAX_OPERANDS 6
#define MAX_INSTRUCTIONS (1 << 16)
#define TRANSLATIONS_INDEX 0

/* An entry has a bytecode offset, the offset of its translation, and a pc. */
#define ENTRY_WORDS 3
#define ENTRY_TRANSLATION 1

/* Operands. The distance leads back to the basis. */
enum {
	BEGIN_DISTANCE = 0,
	FRAME_OFFSET = 0,
	FRAME_LITERAL = 1,
};

struct instruction {
	uint64_t opcode;
	uint64_t operands[MAX_OPERANDS];
};

/* Where a translation says so, its instructions are those at the same places in its basis. */
struct decoder {
	const struct mw_v8_release *release;
	struct mw_v8_stream own, basis;
	uint64_t matches_left;
	uint64_t basis_lag; /* Instructions of the basis that have been passed over. */
};

/* The sign is the lowest bit. */
static int32_t signed_value(uint64_t raw)
{
	const int32_t magnitude = (int32_t)(raw >> 1 & INT32_MAX);

	return raw & 1 ? -magnitude : magnitude;
}

static bool is_either(const uint8_t *opcodes, uint64_t opcode)
{
	return opcode == opcodes[0] || opcode == opcodes[1];
}

static void read_instruction(const struct mw_v8_release *release, struct mw_v8_stream *stream,
			     struct instruction *out)
{
	const size_t opcode_count = strlen(release->operand_counts);

	*out = (struct instruction){ .opcode = release->can_match_previous
						       ? mw_v8_next_byte(stream)
						       : mw_v8_next_varint(stream) >> 1 };
	if (out->opcode < opcode_count) {
		for (int i = 0; i < release->operand_counts[out->opcode] - '0'; i++)
			out->operands[i] = mw_v8_next_varint(stream);
	} else if (release->can_match_previous) {
		/* The short form of the last opcode, which is the match. */
		*out = (struct instruction){ opcode_count - 1, { out->opcode - opcode_count } };
	} else {
		stream->failed = true;
	}
}

static bool next_instruction(struct decoder *decoder, struct instruction *out)
{
	const struct mw_v8_release *release = decoder->release;

	if (!decoder->matches_left) {
		read_instruction(release, &decoder->own, out);
		if (!release->can_match_previous ||
		    out->opcode != strlen(release->operand_counts) - 1) {
			decoder->basis_lag++;
			return !decoder->own.failed;
		}
		decoder->matches_left = out->operands[0];
	}
	for (; decoder->basis_lag; decoder->basis_lag--)
		read_instruction(release, &decoder->basis, out);
	read_instruction(release, &decoder->basis, out);
	return decoder->matches_left-- && !decoder->basis.failed;
}

/* Reads the instruction that opens a translation. */
static bool begin(struct decoder *decoder, int32_t offset)
{
	struct instruction first;

	if (offset < 0)
		return false;
	decoder->own.addr += (uint64_t)offset;
	decoder->basis = decoder->own;
	if (!next_instruction(decoder, &first) ||
	    !is_either(decoder->release->begin_opcodes, first.opcode))
		return false;
	decoder->basis.addr -= first.operands[BEGIN_DISTANCE];
	decoder->basis.failed = first.operands[BEGIN_DISTANCE] > (uint64_t)offset;
	return true;
}

bool mw_v8_translate(struct mw_v8_heap *heap, uint64_t deopt_data, uint32_t entry,
		     struct mw_v8_calls *calls)
{
	const struct mw_v8_release *release = heap->layout.release;
	struct mw_v8_object data;
	struct mw_v8_object literals;
	struct instruction next;

	mw_v8_load(heap, deopt_data, &data);
	mw_v8_load(heap, mw_v8_element(heap, &data, release->deopt_literals), &literals);

	const int64_t length = mw_v8_length(heap, &data);
	const int64_t index = release->first_deopt_entry + (int64_t)entry * ENTRY_WORDS;
	struct decoder decoder = {
		.release = release,
		.own = mw_v8_stream_of(heap, mw_v8_element(heap, &data, TRANSLATIONS_INDEX),
				       MW_V8_ARRAY_HEADER),
	};

	/* A debug build has longer entries. */
	if (index >= length || (length - index) % ENTRY_WORDS ||
	    !begin(&decoder, mw_v8_smi(mw_v8_element(heap, &data, index + ENTRY_TRANSLATION))))
		return false;
	calls->count = 0;
	for (unsigned done = 0; decoder.matches_left || mw_v8_has_more(&decoder.own); done++) {
		if (done == MAX_INSTRUCTIONS || !next_instruction(&decoder, &next))
			return false;
		if (is_either(release->begin_opcodes, next.opcode))
			break;
		if (!is_either(release->frame_opcodes, next.opcode))
			continue;
		if (calls->count == MW_MAX_INLINED)
			return false;
		calls->items[calls->count++] = (struct mw_v8_call){
			mw_v8_element(heap, &literals, signed_value(next.operands[FRAME_LITERAL])),
			signed_value(next.operands[FRAME_OFFSET])
		};
	}
	return calls->count > 0;
}

#include "record/decode.h"

#include <limits.h>
#include <string.h>

#include "core/names.h"
#include "record/format.h"
#include "util/vec.h"

/* About what an entry costs in the tables of stacks, besides its contents. */
#define ENTRY_BYTES 96

/* By the file's id, less 1: ours. */
struct ids {
	uint32_t *items;
	size_t count, capacity;
};

struct mw_decoder {
	const uint8_t *at, *end;
	const char *fault;
	bool addresses, finished;
	uint64_t time_ns, addr, dictionary_bytes;
	struct mw_stacks *stacks;
	struct ids strings, frames, stack_ids, scratch;
	MW_VEC(uint64_t) values;
	struct mw_origin origin;
	struct mw_event event;
	/* Kept close together, since a merge has a decoder for each of many files. */
	MW_VEC(struct mw_event) patterns;
	uint16_t pattern_numbers[MW_PATTERN_SLOTS]; /* By slot: the index plus 1. */
};

static uint64_t fail(struct mw_decoder *decoder, const char *fault)
{
	if (!decoder->fault)
		decoder->fault = fault;
	decoder->at = decoder->end;
	return 0;
}

static uint64_t get_byte(struct mw_decoder *decoder)
{
	return decoder->at < decoder->end ? *decoder->at++
					  : fail(decoder, "a record runs past its chunk");
}

static uint64_t get_number(struct mw_decoder *decoder)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < sizeof(number) * CHAR_BIT; shift += MW_NUMBER_BITS) {
		uint64_t byte = get_byte(decoder);

		number |= (byte & (MW_NUMBER_MORE - 1)) << shift;
		if (!(byte & MW_NUMBER_MORE))
			return number;
	}
	return fail(decoder, "a number is too long");
}

static uint64_t at_most(struct mw_decoder *decoder, uint64_t number, uint64_t most)
{
	return number <= most ? number : fail(decoder, "a number is past its limit");
}

static const char *get_text(struct mw_decoder *decoder)
{
	size_t len_bytes = at_most(decoder, get_number(decoder), MW_MAX_TEXT_BYTES + 1);
	const char *text = (const char *)decoder->at;

	if (!len_bytes)
		return NULL;
	if (len_bytes > (size_t)(decoder->end - decoder->at) || text[len_bytes - 1]) {
		fail(decoder, "a text has no end");
		return NULL;
	}
	decoder->at += len_bytes;
	return text;
}

static uint32_t translate(struct mw_decoder *decoder, const struct ids *ids, uint64_t id)
{
	if (id > ids->count)
		return (uint32_t)fail(decoder, "an id is used before it is defined");
	return id ? ids->items[id - 1] : 0;
}

/* Whether there is room for one more definition, and it has been read without fault. */
static bool admit(struct mw_decoder *decoder, size_t len_bytes)
{
	decoder->dictionary_bytes += ENTRY_BYTES + len_bytes;
	if (decoder->dictionary_bytes > MW_MAX_DICTIONARY_BYTES)
		fail(decoder, "its names and stacks take more than 1 GiB");
	return !decoder->fault;
}

static void define_string(struct mw_decoder *decoder)
{
	const char *text = get_text(decoder);

	if (admit(decoder, text ? strlen(text) : 0))
		MW_VEC_PUSH(&decoder->strings, mw_stacks_add_string(decoder->stacks, text));
}

static void define_frame(struct mw_decoder *decoder)
{
	const uint8_t *start = decoder->at;
	struct mw_symbol symbols[MW_MAX_INLINED];
	uint64_t flags = get_number(decoder);
	struct mw_frame frame = {
		.has_offset = flags & MW_FRAME_HAS_OFFSET,
		.is_label = flags & MW_FRAME_IS_LABEL,
		.is_allocator = flags & MW_FRAME_IS_ALLOCATOR,
		.symbols = symbols,
	};

	frame.module = translate(decoder, &decoder->strings, get_number(decoder));
	frame.offset = get_number(decoder);
	frame.symbol_count = (uint32_t)at_most(decoder, get_number(decoder), MW_MAX_INLINED);
	for (uint32_t i = 0; i < frame.symbol_count; i++) {
		symbols[i].function = get_text(decoder);
		symbols[i].file = get_text(decoder);
		symbols[i].line = (uint32_t)get_number(decoder);
	}
	if (frame.is_label && (frame.symbol_count != 1 || !symbols[0].function))
		fail(decoder, "a label has no name");
	if (admit(decoder, (size_t)(decoder->at - start) + frame.symbol_count * sizeof(*symbols)))
		MW_VEC_PUSH(&decoder->frames, mw_stacks_add_frame(decoder->stacks, &frame));
}

static void define_stack(struct mw_decoder *decoder)
{
	const struct mw_stack *before = mw_stacks_get(
		decoder->stacks, translate(decoder, &decoder->stack_ids, decoder->stack_ids.count));
	struct mw_stack stack = { .text = translate(decoder, &decoder->strings,
						    get_number(decoder)) };
	size_t shared = at_most(decoder, get_number(decoder), before->depth);
	size_t own = at_most(decoder, get_number(decoder), MW_MAX_RECORDED_DEPTH - shared);
	mw_frame_id *frames = MW_VEC_RESERVE(&decoder->scratch, own + shared);

	for (size_t i = 0; i < own; i++)
		if (!(frames[i] = translate(decoder, &decoder->frames, get_number(decoder))))
			fail(decoder, "a stack lacks a frame");
	for (size_t i = 0; i < shared; i++)
		frames[own + i] = before->frames[before->depth - shared + i];
	stack.frames = frames;
	stack.depth = (uint32_t)(own + shared);
	if (admit(decoder, stack.depth * sizeof(*frames)))
		MW_VEC_PUSH(&decoder->stack_ids, mw_stacks_add(decoder->stacks, &stack));
}

static bool value_is_string(unsigned kind, uint32_t index)
{
	return kind == MW_EV_BEGIN || kind == MW_EV_PROCESS || kind == MW_EV_EXEC ||
	       (kind == MW_EV_CALL && index % 2 == 0);
}

static void get_values(struct mw_decoder *decoder, struct mw_event *event)
{
	uint64_t *values = MW_VEC_RESERVE(&decoder->values, event->value_count);

	for (uint32_t i = 0; i < event->value_count && !decoder->fault; i++) {
		values[i] = get_number(decoder);
		if (value_is_string(event->kind, i) &&
		    !(values[i] = translate(decoder, &decoder->strings, values[i])))
			fail(decoder, "an event lacks a text");
	}
	event->values = values;
}

static void get_event(struct mw_decoder *decoder, struct mw_event *event)
{
	uint64_t fields[MW_FIELD_COUNT] = { 0 };

	*event = (struct mw_event){ .kind = (uint8_t)at_most(decoder, get_byte(decoder),
							     MW_EV_COUNT - 1) };
	for (uint64_t mask = at_most(decoder, get_number(decoder), (1 << MW_FIELD_COUNT) - 1); mask;
	     mask &= mask - 1)
		fields[__builtin_ctzll(mask)] = get_number(decoder);
	event->pid = (int32_t)fields[MW_FIELD_PID];
	event->tid = (int32_t)fields[MW_FIELD_TID];
	event->stack = translate(decoder, &decoder->stack_ids, fields[MW_FIELD_STACK]);
	event->op = (uint8_t)at_most(decoder, fields[MW_FIELD_OP], MW_OP_COUNT - 1);
	event->flags =
		(uint32_t)fields[MW_FIELD_FLAGS] | (mw_event_is_of_block(event) ? MW_F_PAIRED : 0);
	event->metric = (uint8_t)at_most(decoder, fields[MW_FIELD_METRIC], MW_METRIC_COUNT - 1);
	/* Release 0.1.0 had a kind for each sampled metric, and left the field empty. */
	if (event->kind == MW_EV_RETIRED || (event->kind == MW_EV_SAMPLE && !event->metric)) {
		event->metric = event->kind == MW_EV_RETIRED ? MW_PSS : MW_RSS;
		event->kind = MW_EV_SAMPLE;
	}
	memcpy(event->word, &fields[MW_FIELD_WORD], sizeof(event->word));
	event->name = translate(decoder, &decoder->strings, fields[MW_FIELD_NAME]);
	event->detail = translate(decoder, &decoder->strings, fields[MW_FIELD_DETAIL]);
	event->part = (uint32_t)at_most(decoder, fields[MW_FIELD_PART], MW_MAX_PARTS - 1);
	event->value_count =
		(uint32_t)at_most(decoder, fields[MW_FIELD_VALUE_COUNT], MW_MAX_RECORDED_VALUES);
	event->time_ns = decoder->time_ns;
	if (event->value_count)
		get_values(decoder, event);
	if (fields[MW_FIELD_ORIGIN]) {
		decoder->origin =
			(struct mw_origin){ fields[MW_FIELD_ORIGIN] - 1, get_text(decoder) };
		event->origin = &decoder->origin;
	}
}

static void define_pattern(struct mw_decoder *decoder)
{
	uint16_t *number = &decoder->pattern_numbers[at_most(decoder, get_number(decoder),
							     MW_PATTERN_SLOTS - 1)];
	struct mw_event event;

	get_event(decoder, &event);
	if (!mw_event_is_of_block(&event) || event.value_count || event.origin)
		fail(decoder, "a pattern is not of a block");
	if (!*number) {
		MW_VEC_PUSH(&decoder->patterns, event);
		*number = (uint16_t)decoder->patterns.count;
	}
	decoder->patterns.items[*number - 1] = event;
}

static inline const struct mw_event *repeat(struct mw_decoder *decoder, unsigned tag)
{
	uint16_t number =
		decoder->pattern_numbers[(tag - MW_TAG_REPEAT) << CHAR_BIT | get_byte(decoder)];

	if (!number) {
		fail(decoder, "a pattern is used before it is defined");
		return NULL;
	}

	struct mw_event *event = &decoder->patterns.items[number - 1];

	event->time_ns = decoder->time_ns;
	if (decoder->addresses)
		event->block.addr = decoder->addr += mw_unzigzag(get_number(decoder));
	return decoder->fault ? NULL : event;
}

/* Returns whether the record was an event. */
static __attribute__((noinline)) bool read_record(struct mw_decoder *decoder, unsigned tag)
{
	switch (tag) {
	case MW_TAG_EVENT:
		get_event(decoder, &decoder->event);
		return !decoder->fault;
	case MW_TAG_TIME:
		decoder->time_ns =
			at_most(decoder, decoder->time_ns + mw_unzigzag(get_number(decoder)),
				MW_MAX_TIME_NS);
		break;
	case MW_TAG_PATTERN:
		define_pattern(decoder);
		break;
	case MW_TAG_STRING:
		define_string(decoder);
		break;
	case MW_TAG_FRAME:
		define_frame(decoder);
		break;
	case MW_TAG_STACK:
		define_stack(decoder);
		break;
	case MW_TAG_FINISH:
		decoder->finished = true;
		decoder->at = decoder->end;
		break;
	default:
		fail(decoder, "a record is of no known kind");
	}
	return false;
}

const struct mw_event *mw_decoder_next(struct mw_decoder *decoder)
{
	while (decoder->at < decoder->end) {
		unsigned tag = *decoder->at++;

		if (tag >= MW_TAG_REPEAT)
			return repeat(decoder, tag);
		if (read_record(decoder, tag))
			return &decoder->event;
	}
	return NULL;
}

void mw_decoder_feed(struct mw_decoder *decoder, const uint8_t *plain, size_t len_bytes)
{
	if (decoder->fault || !len_bytes)
		return;
	decoder->at = plain;
	decoder->end = plain + len_bytes;
}

const char *mw_decoder_fault(const struct mw_decoder *decoder)
{
	return decoder->fault;
}

bool mw_decoder_finished(const struct mw_decoder *decoder)
{
	return decoder->finished;
}

struct mw_decoder *mw_decoder_new(struct mw_stacks *stacks, bool addresses)
{
	struct mw_decoder *decoder = mw_alloc(1, sizeof(*decoder));

	decoder->stacks = stacks;
	decoder->addresses = addresses;
	return decoder;
}

void mw_decoder_free(struct mw_decoder *decoder)
{
	if (!decoder)
		return;
	MW_VEC_FREE(&decoder->strings);
	MW_VEC_FREE(&decoder->frames);
	MW_VEC_FREE(&decoder->stack_ids);
	MW_VEC_FREE(&decoder->scratch);
	MW_VEC_FREE(&decoder->values);
	MW_VEC_FREE(&decoder->patterns);
	free(decoder);
}

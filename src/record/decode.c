#include "record/decode.h"

#include <string.h>

#include "core/names.h"
#include "record/parse.h"
#include "util/map.h"

/* About what an entry costs in the tables of stacks, besides its contents. */
#define ENTRY_BYTES 96

/* The strings, the frames or the stacks of one segment. */
struct id_table {
	struct mw_map ours; /* By the file's id. */
	uint32_t last;      /* The file's id of the latest definition. */
	uint32_t highest;   /* Of ours, in any segment. */
};

struct mw_decoder {
	struct mw_record_parser parser;
	bool addresses, is_version_1, finished, skipped;
	uint64_t time_ns, addr;
	/* What stays in stacks for good, and that with what this segment has defined again. */
	uint64_t kept_bytes, dictionary_bytes;
	struct mw_stacks *stacks;
	struct id_table strings, frames, stack_ids;
	MW_VEC(mw_frame_id) scratch;
	struct mw_event event;
	/* Kept close together, since a merge has a decoder for each of many files. */
	MW_VEC(struct mw_event) templates;
	uint16_t template_numbers[MW_TEMPLATE_SLOTS]; /* By slot: the index plus 1. */
};

static uint32_t translate(struct mw_decoder *decoder, const struct id_table *ids, uint64_t id)
{
	const struct mw_map_slot *slot = id ? mw_map_find(&ids->ours, id) : NULL;

	if (id && !slot)
		mw_parse_fail(&decoder->parser, "an id is used before it is defined");
	return slot ? (uint32_t)slot->number : 0;
}

static uint32_t parse_id(struct mw_decoder *decoder, const struct id_table *ids)
{
	return translate(decoder, ids, mw_parse_number(&decoder->parser));
}

static void begin_definition(struct mw_decoder *decoder, struct id_table *ids)
{
	struct mw_record_parser *parser = &decoder->parser;
	uint64_t step = decoder->is_version_1 ? 1 : mw_unzigzag(mw_parse_number(parser));

	ids->last = (uint32_t)mw_parse_limit(parser, ids->last + step - 1, UINT32_MAX - 1) + 1;
}

static void end_definition(struct mw_decoder *decoder, struct id_table *ids, uint32_t ours,
			   size_t len_bytes)
{
	mw_map_put(&ids->ours, ids->last)->number = ours;
	if (ours > ids->highest) {
		ids->highest = ours;
		decoder->kept_bytes += ENTRY_BYTES + len_bytes;
		decoder->dictionary_bytes += len_bytes;
	}
	decoder->dictionary_bytes += ENTRY_BYTES;
	if (decoder->dictionary_bytes > MW_MAX_DICTIONARY_BYTES)
		mw_parse_fail(&decoder->parser, "its names and stacks take more than 1 GiB");
}

static void define_string(struct mw_decoder *decoder)
{
	begin_definition(decoder, &decoder->strings);

	const char *text = mw_parse_text(&decoder->parser);

	if (!decoder->parser.problem)
		end_definition(decoder, &decoder->strings,
			       mw_stacks_add_string(decoder->stacks, text),
			       text ? strlen(text) : 0);
}

static void define_frame(struct mw_decoder *decoder)
{
	begin_definition(decoder, &decoder->frames);

	struct mw_record_parser *parser = &decoder->parser;
	const uint8_t *start = parser->at;
	struct mw_symbol symbols[MW_MAX_INLINED];
	uint64_t flags = mw_parse_number(parser);
	struct mw_frame frame = {
		.has_offset = flags & MW_FRAME_HAS_OFFSET,
		.is_label = flags & MW_FRAME_IS_LABEL,
		.is_allocator = flags & MW_FRAME_IS_ALLOCATOR,
		.symbols = symbols,
	};

	if (flags / MW_FRAME_LANGUAGE_UNIT < MW_LANGUAGE_COUNT)
		frame.language = (uint8_t)(flags / MW_FRAME_LANGUAGE_UNIT);
	else
		decoder->skipped = true;
	frame.module = parse_id(decoder, &decoder->strings);
	frame.offset = mw_parse_number(parser);
	frame.symbol_count = (uint32_t)mw_parse_up_to(parser, MW_MAX_INLINED);
	for (uint32_t i = 0; i < frame.symbol_count; i++) {
		symbols[i].function = mw_parse_text(parser);
		symbols[i].file = mw_parse_text(parser);
		symbols[i].line = (uint32_t)mw_parse_number(parser);
	}
	if (frame.is_label && (frame.symbol_count != 1 || !symbols[0].function))
		mw_parse_fail(parser, "a label has no name");
	if (!parser->problem)
		end_definition(
			decoder, &decoder->frames, mw_stacks_add_frame(decoder->stacks, &frame),
			(size_t)(parser->at - start) + frame.symbol_count * sizeof(*symbols));
}

static void define_stack(struct mw_decoder *decoder)
{
	struct mw_record_parser *parser = &decoder->parser;
	const struct mw_stack *before = mw_stacks_get(
		decoder->stacks, translate(decoder, &decoder->stack_ids, decoder->stack_ids.last));

	begin_definition(decoder, &decoder->stack_ids);

	struct mw_stack stack = { .text = parse_id(decoder, &decoder->strings) };
	size_t shared = mw_parse_up_to(parser, before->depth);
	size_t own = mw_parse_up_to(parser, MW_MAX_RECORDED_DEPTH - shared);
	mw_frame_id *frames = MW_VEC_RESERVE(&decoder->scratch, own + shared);

	for (size_t i = 0; i < own; i++)
		if (!(frames[i] = parse_id(decoder, &decoder->frames)))
			mw_parse_fail(parser, "a stack lacks a frame");
	for (size_t i = 0; i < shared; i++)
		frames[own + i] = before->frames[before->depth - shared + i];
	stack.frames = frames;
	stack.depth = (uint32_t)(own + shared);
	if (!parser->problem)
		end_definition(decoder, &decoder->stack_ids, mw_stacks_add(decoder->stacks, &stack),
			       stack.depth * sizeof(*frames));
}

/* It had a kind for each sampled metric, and did not say which values are strings. */
static void upgrade_version_1(struct mw_event *event, struct mw_event_extras *extras)
{
	if (event->kind == MW_EV_SAMPLE || event->kind == MW_EV_RETIRED) {
		event->metric = event->kind == MW_EV_RETIRED ? MW_PSS : MW_RSS;
		event->kind = MW_EV_SAMPLE;
	}
	extras->string_values = mw_string_values_of(event);
}

/* The core trusts a kind to have its strings in their places. */
static bool is_understood(const struct mw_event *event, uint64_t string_values)
{
	return event->kind < MW_EV_COUNT && event->kind != MW_EV_RETIRED &&
	       event->metric < MW_METRIC_COUNT && string_values == mw_string_values_of(event);
}

static void decode_event(struct mw_decoder *decoder, struct mw_event *event)
{
	struct mw_record_parser *parser = &decoder->parser;
	struct mw_event_extras extras = mw_parse_event(parser, event);

	if (decoder->is_version_1)
		upgrade_version_1(event, &extras);
	if (!is_understood(event, extras.string_values)) {
		/* It may be the last of a step, whose peak would be missed if nothing came. */
		*event = (struct mw_event){ .kind = MW_EV_TICK, .flags = event->flags & MW_F_MORE };
		decoder->skipped = true;
	}
	decoder->skipped |= extras.has_unknown_fields || event->op >= MW_OP_COUNT;
	if (event->op >= MW_OP_COUNT)
		event->op = MW_OP_NONE;
	if (mw_event_is_of_block(event))
		event->flags |= MW_F_PAIRED;
	event->time_ns = decoder->time_ns;
	event->stack = translate(decoder, &decoder->stack_ids, event->stack);
	event->name = translate(decoder, &decoder->strings, event->name);
	event->detail = translate(decoder, &decoder->strings, event->detail);
	for (uint32_t i = 0; i < event->value_count && !parser->problem; i++) {
		uint64_t *value = &parser->values.items[i];

		if (mw_value_is_string(extras.string_values, i) &&
		    !(*value = translate(decoder, &decoder->strings, *value)))
			mw_parse_fail(parser, "an event lacks a text");
	}
}

static void define_template(struct mw_decoder *decoder)
{
	uint16_t *number =
		&decoder->template_numbers[mw_parse_up_to(&decoder->parser, MW_TEMPLATE_SLOTS - 1)];
	struct mw_event event;

	decode_event(decoder, &event);
	if (event.value_count || event.origin)
		mw_parse_fail(&decoder->parser, "a template has values or an origin");
	if (!*number) {
		MW_VEC_PUSH(&decoder->templates, event);
		*number = (uint16_t)decoder->templates.count;
	}
	decoder->templates.items[*number - 1] = event;
}

static inline const struct mw_event *repeat(struct mw_decoder *decoder, unsigned tag)
{
	uint16_t number =
		decoder->template_numbers[mw_slot_of_repeat(tag, mw_parse_byte(&decoder->parser))];

	if (!number) {
		mw_parse_fail(&decoder->parser, "a template is used before it is defined");
		return NULL;
	}

	struct mw_event *event = &decoder->templates.items[number - 1];

	event->time_ns = decoder->time_ns;
	if (decoder->addresses)
		event->block.addr = decoder->addr += mw_unzigzag(mw_parse_number(&decoder->parser));
	return event;
}

static void skip_record(struct mw_decoder *decoder, unsigned tag)
{
	struct mw_record_parser *parser = &decoder->parser;
	uint64_t len_bytes = mw_parse_number(parser);

	if (tag < MW_TAG_SIZED || decoder->is_version_1)
		mw_parse_fail(parser, "a record is of no known kind");
	else if (len_bytes > (uint64_t)(parser->end - parser->at))
		mw_parse_fail(parser, "a record runs past its chunk");
	else
		parser->at += len_bytes;
	decoder->skipped = true;
}

/* NULL unless the record is an event. */
static __attribute__((noinline)) const struct mw_event *read_record(struct mw_decoder *decoder,
								    unsigned tag)
{
	struct mw_record_parser *parser = &decoder->parser;

	switch (tag) {
	case MW_TAG_EVENT:
		decode_event(decoder, &decoder->event);
		return &decoder->event;
	case MW_TAG_TIME:
		decoder->time_ns = mw_parse_limit(
			parser, decoder->time_ns + mw_unzigzag(mw_parse_number(parser)),
			MW_MAX_TIME_NS);
		break;
	case MW_TAG_TEMPLATE:
		define_template(decoder);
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
		parser->at = parser->end;
		break;
	default:
		skip_record(decoder, tag);
	}
	return NULL;
}

const struct mw_event *mw_decoder_next(struct mw_decoder *decoder)
{
	struct mw_record_parser *parser = &decoder->parser;

	while (parser->at < parser->end) {
		unsigned tag = *parser->at++;
		const struct mw_event *event =
			tag >= MW_TAG_REPEAT ? repeat(decoder, tag) : read_record(decoder, tag);

		if (event && !parser->problem)
			return event;
	}
	return NULL;
}

void mw_decoder_feed(struct mw_decoder *decoder, const uint8_t *plain, size_t len_bytes)
{
	if (decoder->parser.problem || !len_bytes)
		return;
	decoder->parser.at = plain;
	decoder->parser.end = plain + len_bytes;
}

static void forget_ids(struct mw_decoder *decoder)
{
	struct id_table *tables[] = { &decoder->strings, &decoder->frames, &decoder->stack_ids };

	for (size_t i = 0; i < MW_COUNT(tables); i++) {
		mw_map_clear(&tables[i]->ours);
		tables[i]->last = 0;
	}
}

void mw_decoder_begin_segment(struct mw_decoder *decoder, uint32_t version, uint64_t time_ns,
			      uint64_t addr)
{
	decoder->parser.at = decoder->parser.end;
	decoder->is_version_1 = version == 1;
	decoder->time_ns = mw_parse_limit(&decoder->parser, time_ns, MW_MAX_TIME_NS);
	decoder->addr = addr;
	decoder->dictionary_bytes = decoder->kept_bytes;
	forget_ids(decoder);
	if (decoder->templates.count)
		memset(decoder->template_numbers, 0, sizeof(decoder->template_numbers));
	decoder->templates.count = 0;
}

const char *mw_decoder_problem(const struct mw_decoder *decoder)
{
	return decoder->parser.problem;
}

bool mw_decoder_finished(const struct mw_decoder *decoder)
{
	return decoder->finished;
}

bool mw_decoder_skipped(const struct mw_decoder *decoder)
{
	return decoder->skipped;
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
	forget_ids(decoder);
	MW_VEC_FREE(&decoder->scratch);
	MW_VEC_FREE(&decoder->parser.values);
	MW_VEC_FREE(&decoder->templates);
	free(decoder);
}

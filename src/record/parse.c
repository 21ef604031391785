#include "record/parse.h"

#include <string.h>

uint64_t mw_parse_fail(struct mw_record_parser *parser, const char *problem)
{
	if (!parser->problem)
		parser->problem = problem;
	parser->at = parser->end;
	return 0;
}

const char *mw_parse_text(struct mw_record_parser *parser)
{
	size_t len_bytes = mw_parse_up_to(parser, MW_MAX_TEXT_BYTES + 1);
	const char *text = (const char *)parser->at;

	if (!len_bytes)
		return NULL;
	if (len_bytes > (size_t)(parser->end - parser->at) || text[len_bytes - 1]) {
		mw_parse_fail(parser, "a text has no end");
		return NULL;
	}
	parser->at += len_bytes;
	return text;
}

static void parse_values(struct mw_record_parser *parser, struct mw_event *event)
{
	uint64_t *values = MW_VEC_RESERVE(&parser->values, event->value_count);

	for (uint32_t i = 0; i < event->value_count && !parser->problem; i++)
		values[i] = mw_parse_number(parser);
	event->values = values;
}

struct mw_event_extras mw_parse_event(struct mw_record_parser *parser, struct mw_event *event)
{
	uint64_t fields[MW_FIELD_COUNT + 1] = { 0 }; /* The last takes all that are unknown. */
	uint8_t kind = (uint8_t)mw_parse_byte(parser);
	uint64_t mask = mw_parse_number(parser);

	for (uint64_t left = mask; left; left &= left - 1)
		fields[MW_MIN(__builtin_ctzll(left), MW_FIELD_COUNT)] = mw_parse_number(parser);
	mw_parse_limit(parser,
		       fields[MW_FIELD_STACK] | fields[MW_FIELD_NAME] | fields[MW_FIELD_DETAIL],
		       UINT32_MAX);
	*event = (struct mw_event){
		.kind = kind,
		.metric = (uint8_t)MW_MIN(fields[MW_FIELD_METRIC], UINT8_MAX),
		.op = (uint8_t)MW_MIN(fields[MW_FIELD_OP], UINT8_MAX),
		.flags = (uint32_t)fields[MW_FIELD_FLAGS] & MW_ALL_FLAGS,
		.part = (uint32_t)mw_parse_limit(parser, fields[MW_FIELD_PART], MW_MAX_PARTS - 1),
		.pid = (int32_t)fields[MW_FIELD_PID],
		.tid = (int32_t)fields[MW_FIELD_TID],
		.stack = (mw_stack_id)fields[MW_FIELD_STACK],
		.name = (mw_string_id)fields[MW_FIELD_NAME],
		.detail = (mw_string_id)fields[MW_FIELD_DETAIL],
		.value_count = (uint32_t)mw_parse_limit(parser, fields[MW_FIELD_VALUE_COUNT],
							MW_MAX_RECORDED_VALUES),
	};
	memcpy(event->word, &fields[MW_FIELD_WORD], sizeof(event->word));
	if (event->value_count)
		parse_values(parser, event);
	if (fields[MW_FIELD_ORIGIN]) {
		parser->origin =
			(struct mw_origin){ fields[MW_FIELD_ORIGIN] - 1, mw_parse_text(parser) };
		event->origin = &parser->origin;
	}
	return (struct mw_event_extras){ fields[MW_FIELD_STRINGS],
					 mask >> MW_FIELD_COUNT ||
						 fields[MW_FIELD_FLAGS] != event->flags };
}

/* Reads the parts of records, with the ids that they have in the file. No input can harm it. */
#ifndef MW_RECORD_PARSE_H
#define MW_RECORD_PARSE_H

#include <limits.h>

#include "record/format.h"
#include "util/vec.h"

/* All zeros is a fresh one. After a problem it stands at the end, and gives zeros. */
struct mw_record_parser {
	const uint8_t *at, *end;
	const char *problem;
	MW_VEC(uint64_t) values;
	struct mw_origin origin;
};

/* What of an event has no room in struct mw_event. */
struct mw_event_extras {
	uint64_t string_values;
	bool has_unknown_fields; /* Or flags. */
};

uint64_t mw_parse_fail(struct mw_record_parser *parser, const char *problem);

static inline uint64_t mw_parse_byte(struct mw_record_parser *parser)
{
	return parser->at < parser->end ? *parser->at++
					: mw_parse_fail(parser, "a record runs past its chunk");
}

static inline uint64_t mw_parse_number(struct mw_record_parser *parser)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < sizeof(number) * CHAR_BIT; shift += MW_NUMBER_BITS) {
		uint64_t byte = mw_parse_byte(parser);

		number |= (byte & (MW_NUMBER_MORE - 1)) << shift;
		if (!(byte & MW_NUMBER_MORE))
			return number;
	}
	return mw_parse_fail(parser, "a number is too long");
}

static inline uint64_t mw_parse_limit(struct mw_record_parser *parser, uint64_t number,
				      uint64_t most)
{
	return number <= most ? number : mw_parse_fail(parser, "a number is past its limit");
}

static inline uint64_t mw_parse_up_to(struct mw_record_parser *parser, uint64_t most)
{
	return mw_parse_limit(parser, mw_parse_number(parser), most);
}

/* It points into the records. */
const char *mw_parse_text(struct mw_record_parser *parser);

/*
 * The event has no time. Its values and origin are the parser's, until the next event. A metric or
 * an op that is too large for its field reads as the largest that fits.
 */
struct mw_event_extras mw_parse_event(struct mw_record_parser *parser, struct mw_event *event);

#endif

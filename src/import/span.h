/* A piece of text that is read from the left. Each `take` consumes what it matched, or nothing. */
#ifndef MW_IMPORT_SPAN_H
#define MW_IMPORT_SPAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/alloc.h"

struct mw_span {
	const char *at, *end;
};

static inline size_t mw_span_len(struct mw_span span)
{
	return (size_t)(span.end - span.at);
}

/* NUL at the end. */
static inline char mw_span_first(struct mw_span span)
{
	return span.at < span.end ? *span.at : (char)0;
}

static inline bool mw_span_starts(struct mw_span span, const char *word)
{
	return mw_span_len(span) >= strlen(word) && memcmp(span.at, word, strlen(word)) == 0;
}

static inline bool mw_span_is(struct mw_span span, const char *word)
{
	return mw_span_len(span) == strlen(word) && mw_span_starts(span, word);
}

static inline bool mw_span_take(struct mw_span *span, const char *word)
{
	if (!mw_span_starts(*span, word))
		return false;
	span->at += strlen(word);
	return true;
}

static inline bool mw_span_take_last(struct mw_span *span, const char *word)
{
	size_t len = strlen(word);

	if (mw_span_len(*span) < len || memcmp(span->end - len, word, len) != 0)
		return false;
	span->end -= len;
	return true;
}

static inline const char *mw_span_find(struct mw_span span, const char *word)
{
	return memmem(span.at, mw_span_len(span), word, strlen(word));
}

static inline const char *mw_span_find_char(struct mw_span span, char wanted)
{
	return memchr(span.at, wanted, mw_span_len(span));
}

static inline const char *mw_span_find_last(struct mw_span span, char wanted)
{
	return memrchr(span.at, wanted, mw_span_len(span));
}

/* Consumes everything up to and including the word. */
static inline bool mw_span_take_through(struct mw_span *span, const char *word)
{
	const char *found = word[1] ? mw_span_find(*span, word) : mw_span_find_char(*span, *word);

	if (found)
		span->at = found + strlen(word);
	return found != NULL;
}

static inline bool mw_is_blank(char letter)
{
	return letter == ' ' || letter == '\t';
}

static inline bool mw_is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static inline bool mw_span_take_blanks(struct mw_span *span)
{
	const char *start = span->at;

	while (span->at < span->end && mw_is_blank(*span->at))
		span->at++;
	return span->at != start;
}

/* Lower-case letters, digits and underscores. */
static inline struct mw_span mw_span_take_name(struct mw_span *span)
{
	struct mw_span name = { span->at, span->at };

	while (name.end < span->end && ((*name.end >= 'a' && *name.end <= 'z') ||
					*name.end == '_' || mw_is_digit(*name.end)))
		name.end++;
	span->at = name.end;
	return name;
}

/* 16 or more for anything but a hexadecimal digit. */
extern const uint8_t mw_digit_values[256];

static inline bool mw_span_take_digits(struct mw_span *span, unsigned base, uint64_t *number)
{
	const char *at = span->at;
	uint64_t value = 0;

	for (; at < span->end && mw_digit_values[(uint8_t)*at] < base; at++)
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, mw_digit_values[(uint8_t)*at], &value))
			return false;
	if (at == span->at)
		return false;
	span->at = at;
	*number = value;
	return true;
}

static inline bool mw_span_take_decimal(struct mw_span *span, uint64_t *number)
{
	return mw_span_take_digits(span, 10, number);
}

/* Decimal, or hexadecimal after 0x. */
static inline bool mw_span_take_number(struct mw_span *span, uint64_t *number)
{
	struct mw_span rest = *span;

	if (!(mw_span_take(&rest, "0x") ? mw_span_take_digits(&rest, 16, number)
					: mw_span_take_decimal(&rest, number)))
		return false;
	*span = rest;
	return true;
}

/* A string that the caller frees. A NUL in the text becomes a question mark. */
char *mw_span_copy(struct mw_span span) MW_FRESH;

/* Text that grows, and always ends in a NUL once something was added. All zeros is empty. */
struct mw_buffer {
	char *text;
	size_t len, capacity;
};

void mw_buffer_add(struct mw_buffer *buffer, struct mw_span span);

static inline struct mw_span mw_span_of(const char *text, size_t len)
{
	return (struct mw_span){ text, text + len };
}

static inline struct mw_span mw_buffer_span(const struct mw_buffer *buffer)
{
	return mw_span_of(buffer->text ? buffer->text : "", buffer->len);
}

#endif

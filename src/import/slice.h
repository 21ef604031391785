/* A piece of text that is read from the left. Each `take` consumes what it matched, or nothing. */
#ifndef MW_IMPORT_SLICE_H
#define MW_IMPORT_SLICE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/alloc.h"

struct mw_slice {
	const char *at, *end;
};

static inline size_t mw_slice_len(struct mw_slice slice)
{
	return (size_t)(slice.end - slice.at);
}

/* NUL at the end. */
static inline char mw_slice_first(struct mw_slice slice)
{
	return *(slice.at < slice.end ? slice.at : "");
}

static inline bool mw_slice_starts(struct mw_slice slice, const char *word)
{
	return mw_slice_len(slice) >= strlen(word) && memcmp(slice.at, word, strlen(word)) == 0;
}

static inline bool mw_slice_is(struct mw_slice slice, const char *word)
{
	return mw_slice_len(slice) == strlen(word) && mw_slice_starts(slice, word);
}

static inline bool mw_slice_take(struct mw_slice *slice, const char *word)
{
	if (!mw_slice_starts(*slice, word))
		return false;
	slice->at += strlen(word);
	return true;
}

static inline bool mw_slice_take_last(struct mw_slice *slice, const char *word)
{
	size_t len = strlen(word);

	if (mw_slice_len(*slice) < len || memcmp(slice->end - len, word, len) != 0)
		return false;
	slice->end -= len;
	return true;
}

static inline const char *mw_slice_find(struct mw_slice slice, const char *word)
{
	return memmem(slice.at, mw_slice_len(slice), word, strlen(word));
}

static inline const char *mw_slice_find_char(struct mw_slice slice, char wanted)
{
	return memchr(slice.at, wanted, mw_slice_len(slice));
}

static inline const char *mw_slice_find_last(struct mw_slice slice, char wanted)
{
	return memrchr(slice.at, wanted, mw_slice_len(slice));
}

/* Consumes everything up to and including the word. */
static inline bool mw_slice_take_through(struct mw_slice *slice, const char *word)
{
	const char *found =
		word[1] ? mw_slice_find(*slice, word) : mw_slice_find_char(*slice, *word);

	if (found)
		slice->at = found + strlen(word);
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

static inline bool mw_slice_take_blanks(struct mw_slice *slice)
{
	const char *start = slice->at;

	while (slice->at < slice->end && mw_is_blank(*slice->at))
		slice->at++;
	return slice->at != start;
}

/* Lower-case letters, digits and underscores. */
static inline struct mw_slice mw_slice_take_name(struct mw_slice *slice)
{
	struct mw_slice name = { slice->at, slice->at };

	while (name.end < slice->end && ((*name.end >= 'a' && *name.end <= 'z') ||
					 *name.end == '_' || mw_is_digit(*name.end)))
		name.end++;
	slice->at = name.end;
	return name;
}

/* 16 or more for anything but a hexadecimal digit. */
extern const uint8_t mw_digit_values[256];

static inline bool mw_slice_take_digits(struct mw_slice *slice, unsigned base, uint64_t *number)
{
	const char *at = slice->at;
	uint64_t value = 0;

	for (; at < slice->end && mw_digit_values[(uint8_t)*at] < base; at++)
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, mw_digit_values[(uint8_t)*at], &value))
			return false;
	if (at == slice->at)
		return false;
	slice->at = at;
	*number = value;
	return true;
}

static inline bool mw_slice_take_decimal(struct mw_slice *slice, uint64_t *number)
{
	return mw_slice_take_digits(slice, 10, number);
}

/* Decimal, or hexadecimal after 0x. */
static inline bool mw_slice_take_number(struct mw_slice *slice, uint64_t *number)
{
	struct mw_slice rest = *slice;

	if (!(mw_slice_take(&rest, "0x") ? mw_slice_take_digits(&rest, 16, number)
					 : mw_slice_take_decimal(&rest, number)))
		return false;
	*slice = rest;
	return true;
}

/* A string that the caller frees. A NUL in the text becomes a question mark. */
char *mw_slice_copy(struct mw_slice slice) MW_FRESH;

/* Text that grows, and always ends in a NUL once something was added. All zeros is empty. */
struct mw_chars {
	char *text;
	size_t len, capacity;
};

void mw_chars_add(struct mw_chars *chars, struct mw_slice slice);

static inline struct mw_slice mw_slice_of(const char *text, size_t len)
{
	return (struct mw_slice){ text, text + len };
}

static inline struct mw_slice mw_chars_slice(const struct mw_chars *chars)
{
	return mw_slice_of(chars->text ? chars->text : "", chars->len);
}

#endif

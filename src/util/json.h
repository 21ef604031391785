/* Writes JSON a value at a time, so that no document has to be in memory. */
#ifndef MW_UTIL_JSON_H
#define MW_UTIL_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define MW_JSON_MAX_DEPTH 16

enum mw_json_style {
	MW_JSON_READABLE, /* Spaced, indented and all ASCII; reals have 12 digits. */
	MW_JSON_COMPACT   /* UTF-8, with exact reals; safe inside a script element. */
};

/* Set `out` and `style`, and leave the rest zero. The caller checks the stream for errors. */
struct mw_json {
	FILE *out;
	enum mw_json_style style;
	unsigned depth;
	bool breaks_next;
	struct mw_json_level {
		char closer;
		bool has_values, line_each;
	} levels[MW_JSON_MAX_DEPTH];
};

/* Each of these writes a value. `key` is its name in an object, and NULL elsewhere. */

void mw_json_object(struct mw_json *json, const char *key);
void mw_json_array(struct mw_json *json, const char *key);

/* The same two, with a line for each value inside. */
void mw_json_tall_object(struct mw_json *json, const char *key);
void mw_json_tall_array(struct mw_json *json, const char *key);

/* null for NULL. A byte that is not UTF-8 reads \xNN. */
void mw_json_text(struct mw_json *json, const char *key, const char *text);

/* The same, with control characters escaped as for a terminal. */
void mw_json_printable(struct mw_json *json, const char *key, const char *text);

void mw_json_integer(struct mw_json *json, const char *key, int64_t value);
void mw_json_count(struct mw_json *json, const char *key, uint64_t count); /* Up to INT64_MAX. */
void mw_json_real(struct mw_json *json, const char *key, double value);
void mw_json_bool(struct mw_json *json, const char *key, bool value);
void mw_json_null(struct mw_json *json, const char *key);

/* An integer, or null if it is not known. */
void mw_json_optional(struct mw_json *json, const char *key, bool known, int64_t value);

/* Items of an array, which a writer of the same style has written before. */
void mw_json_repeat(struct mw_json *json, const char *items);

/* Closes the innermost object or array. */
void mw_json_end(struct mw_json *json);

/* Puts the next value on a new line. */
void mw_json_break(struct mw_json *json);

#endif

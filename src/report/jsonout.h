/* Writes a JSON object piece by piece, so that a long list never has to be in memory. */
#ifndef MW_REPORT_JSONOUT_H
#define MW_REPORT_JSONOUT_H

#include <jansson.h>

#include "query/rows.h"
#include "util/map.h"

#define MW_JSON_SCHEMA 1

struct mw_jsonout {
	FILE *out;
	struct mw_names *names; /* That frame_texts is for. */
	bool list_is_empty;
	struct mw_map frame_texts;
};

/* Writes the opening brace and the schema. */
struct mw_jsonout mw_jsonout_begin(FILE *out);
void mw_jsonout_end(struct mw_jsonout *json);

/* These take the value. */
void mw_jsonout_member(struct mw_jsonout *json, const char *key, json_t *value);
void mw_jsonout_list_begin(struct mw_jsonout *json, const char *key);
void mw_jsonout_item(struct mw_jsonout *json, json_t *value);
void mw_jsonout_list_end(struct mw_jsonout *json);

/* An item that is an object with some members already, and then "stack". */
void mw_jsonout_item_with_stack(struct mw_jsonout *json, json_t *object, struct mw_names *names,
				mw_stack_id stack);

/* The same with a row's "detail", and its stack or the calls that its stacks share. */
void mw_jsonout_site(struct mw_jsonout *json, json_t *object, const struct mw_rows *rows,
		     const struct mw_row *row);

/* Sets a member, and takes the value. */
void mw_json_set(json_t *object, const char *key, json_t *value);
void mw_json_push(json_t *array, json_t *value);

json_t *mw_json_text(const char *text); /* null for NULL. */
json_t *mw_json_count(uint64_t count);
json_t *mw_json_command(const struct mw_stacks *stacks, const struct mw_command *command);

/* Without its stack. */
json_t *mw_json_warning(const struct mw_stacks *stacks, const struct mw_warning *warning);

#endif

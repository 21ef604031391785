#include "report/jsonout.h"

#include <inttypes.h>
#include <string.h>

#include "query/common_calls.h"
#include "query/title.h"
#include "util/alloc.h"
#include "util/text.h"

#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12))

void mw_json_set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value))
		mw_alloc_fail();
}

void mw_json_push(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value))
		mw_alloc_fail();
}

json_t *mw_json_text(const char *text)
{
	if (!text)
		return json_null();

	MW_FREED char *valid = mw_text_utf8(text);

	return json_string_nocheck(valid);
}

json_t *mw_json_count(uint64_t count)
{
	return json_integer((json_int_t)MW_MIN(count, (uint64_t)INT64_MAX));
}

json_t *mw_json_command(const struct mw_stacks *stacks, const struct mw_command *command)
{
	json_t *args = json_array();

	for (size_t i = 0; i < command->count; i++)
		mw_json_push(args, mw_json_text(mw_stacks_string(stacks, command->args[i])));
	return args;
}

json_t *mw_json_warning(const struct mw_stacks *stacks, const struct mw_warning *warning)
{
	json_t *object = json_object();

	mw_json_set(object, "kind", mw_json_text(mw_stacks_string(stacks, warning->kind)));
	mw_json_set(object, "text", mw_json_text(mw_stacks_string(stacks, warning->text)));
	mw_json_set(object, "count", mw_json_count(warning->count));
	if (warning->pid)
		mw_json_set(object, "pid", json_integer(warning->pid));
	if (warning->addr)
		mw_json_set(object, "address", json_sprintf("0x%" PRIx64, warning->addr));
	return object;
}

/* Takes the value. */
static char *text_of(json_t *value)
{
	size_t len = value ? json_dumpb(value, NULL, 0, DUMP_FLAGS) : 0;
	char *text = mw_alloc(len + 1, 1);

	if (!len || json_dumpb(value, text, len, DUMP_FLAGS) != len)
		mw_alloc_fail();
	json_decref(value);
	return text;
}

static json_t *step_json(const struct mw_stack_call *step)
{
	json_t *call = json_object();
	bool has_offset = step->frame && step->frame->has_offset;

	mw_json_set(call, "function", mw_json_text(step->function));
	mw_json_set(call, "file", mw_json_text(step->file));
	mw_json_set(call, "line", step->line ? json_integer(step->line) : json_null());
	mw_json_set(call, "module", mw_json_text(step->module));
	mw_json_set(call, "offset", has_offset ? mw_json_count(step->frame->offset) : json_null());
	if (step->inlined)
		mw_json_set(call, "inlined", json_true());
	if (step->frame && step->frame->is_allocator)
		mw_json_set(call, "allocator", json_true());
	return call;
}

static json_t *label_json(const struct mw_stacks *stacks, const struct mw_site *site)
{
	json_t *call = step_json(
		&(struct mw_stack_call){ .function = mw_stacks_label(stacks, site->stack) });

	mw_json_set(call, "detail", mw_json_text(mw_stacks_string(stacks, site->detail)));
	return call;
}

static json_t *group_stack(const struct mw_rows *rows, const struct mw_row *row)
{
	json_t *stack = json_array();

	if (row->kind != MW_ROW_SITES) {
		MW_FREED char *folded = mw_row_key_text(rows, row);

		mw_json_push(stack, step_json(&(struct mw_stack_call){ .function = folded }));
		return stack;
	}

	struct mw_common_calls shared = mw_common_calls_of(rows, row);

	for (size_t i = 0; i < shared.count; i++)
		mw_json_push(stack, step_json(&shared.items[i].step));
	mw_common_calls_clear(&shared);
	return stack;
}

struct mw_jsonout mw_jsonout_begin(FILE *out)
{
	fprintf(out, "{\n  \"schema\": %d", MW_JSON_SCHEMA);
	return (struct mw_jsonout){ .out = out };
}

static void forget_frames(struct mw_jsonout *json)
{
	MW_MAP_FOREACH (slot, &json->frame_texts)
		free(slot->pointer);
	mw_map_clear(&json->frame_texts);
}

void mw_jsonout_end(struct mw_jsonout *json)
{
	fputs("\n}\n", json->out);
	forget_frames(json);
}

void mw_jsonout_member(struct mw_jsonout *json, const char *key, json_t *value)
{
	MW_FREED char *text = text_of(value);

	fprintf(json->out, ",\n  \"%s\": %s", key, text);
}

void mw_jsonout_list_begin(struct mw_jsonout *json, const char *key)
{
	fprintf(json->out, ",\n  \"%s\": [", key);
	json->list_is_empty = true;
}

static void begin_item(struct mw_jsonout *json)
{
	fputs(json->list_is_empty ? "\n    " : ",\n    ", json->out);
	json->list_is_empty = false;
}

void mw_jsonout_item(struct mw_jsonout *json, json_t *value)
{
	MW_FREED char *text = text_of(value);

	begin_item(json);
	fputs(text, json->out);
}

void mw_jsonout_list_end(struct mw_jsonout *json)
{
	fputs(json->list_is_empty ? "]" : "\n  ]", json->out);
}

/* The calls of the walk's next frame, without the brackets of their list. Stacks share frames. */
static const char *frame_text(struct mw_jsonout *json, struct mw_stack_walk walk)
{
	struct mw_map_slot *slot = mw_map_put(&json->frame_texts, walk.frames[walk.at]);

	if (!slot->pointer) {
		json_t *calls = json_array();
		struct mw_stack_call step;

		for (walk.end = walk.at + 1; mw_stack_walk_next(&walk, &step);)
			mw_json_push(calls, step_json(&step));

		char *text = text_of(calls);

		text[strlen(text) - 1] = '\0';
		slot->pointer = text;
	}
	return (const char *)slot->pointer + 1;
}

void mw_jsonout_item_with_stack(struct mw_jsonout *json, json_t *object, struct mw_names *names,
				mw_stack_id stack)
{
	MW_FREED char *head = text_of(object);

	if (json->names != names)
		forget_frames(json);
	json->names = names;
	begin_item(json);
	fprintf(json->out, "%.*s, \"stack\": [", (int)strlen(head) - 1, head);
	for (struct mw_stack_walk walk = mw_stack_walk_all(names, stack); walk.at < walk.end;
	     walk.at++) {
		fputs(walk.at ? ", " : "", json->out);
		fputs(frame_text(json, walk), json->out);
	}
	fputs("]}", json->out);
}

void mw_jsonout_site(struct mw_jsonout *json, json_t *object, const struct mw_rows *rows,
		     const struct mw_row *row)
{
	const struct mw_stacks *stacks = mw_frames_stacks(rows->frames);
	bool detailed = row->one_detail && row->sum.detail;

	if (detailed)
		mw_json_set(object, "detail",
			    mw_json_text(mw_stacks_string(stacks, row->sum.detail)));
	if (!row->one_stack) {
		mw_json_set(object, "stack", group_stack(rows, row));
		mw_jsonout_item(json, object);
	} else if (detailed && mw_stacks_label(stacks, row->sum.stack)) {
		mw_json_set(object, "stack", json_pack("[o]", label_json(stacks, &row->sum)));
		mw_jsonout_item(json, object);
	} else {
		mw_jsonout_item_with_stack(json, object, mw_frames_names(rows->frames),
					   row->sum.stack);
	}
}

#include "runtimes/v8/function.h"

#include <ctype.h>

#include "runtimes/v8/strings.h"
#include "util/alloc.h"
#include "util/text.h"

#define FILE_SCHEME "file://"
#define DATA_SCHEME "data:"
#define MAX_INLINE_LOCAL_NAMES 74 /* More of them go into a hash table. */

enum {
	SHARED_DATA = 8,
	DEBUG_INFO_SCRIPT = 24,
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_ID = 64,
	SCRIPT_EVAL_FROM = 72,
	INTERPRETER_DATA_BYTECODE = 8,
	SCOPE_FLAGS = 8, /* Its indexes count from here. */
};

enum {
	SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
	SCOPE_HAS_NAME = 3 << 12,
	SCOPE_HAS_INFERRED_NAME = 1 << 14,
};

/* In the lowest bits of a function's flags. */
enum {
	KIND_MASK = 31,
	KIND_MEMBERS_INITIALIZER = 24,
	KIND_STATIC_INITIALIZER = 25,
};

bool mw_v8_function_load(struct mw_v8_heap *heap, uint64_t shared, struct mw_v8_function *function)
{
	const struct mw_v8_constants *constants = &heap->layout.constants;
	struct mw_v8_object *script = &function->script;

	if (mw_v8_load(heap, shared, &function->shared) != constants->shared_type)
		return false;
	mw_v8_load(heap, mw_v8_field(heap, &function->shared, constants->shared_script), script);
	if (script->type == constants->debug_info_type)
		mw_v8_load(heap, mw_v8_field(heap, script, DEBUG_INFO_SCRIPT), script);
	if (script->type != constants->script_type)
		return false;

	/* Each isolate numbers its scripts, and each script its functions. */
	const uint32_t number = (uint32_t)mw_v8_field(
		heap, &function->shared, constants->shared_flags + (int64_t)sizeof(uint32_t));

	function->script_key =
		mw_hash(mw_hash(script->addr) ^ mw_v8_field(heap, script, SCRIPT_ID));
	function->key = mw_hash(function->script_key ^ number);
	return true;
}

bool mw_v8_function_bytecode(struct mw_v8_heap *heap, const struct mw_v8_function *function,
			     struct mw_v8_object *bytecode)
{
	const struct mw_v8_layout *layout = &heap->layout;

	mw_v8_load(heap, mw_v8_field(heap, &function->shared, SHARED_DATA), bytecode);
	if (bytecode->type == layout->constants.code_type)
		mw_v8_load(heap, mw_v8_field(heap, bytecode, layout->release->code_data), bytecode);
	if (bytecode->type != layout->constants.bytecode_type)
		mw_v8_load(heap, mw_v8_field(heap, bytecode, INTERPRETER_DATA_BYTECODE), bytecode);
	return bytecode->type == layout->constants.bytecode_type;
}

static uint64_t scope_slot(const struct mw_v8_heap *heap, const struct mw_v8_object *scope,
			   int64_t index)
{
	return mw_v8_field(heap, scope, SCOPE_FLAGS + index * MW_V8_WORD);
}

/* A Smi or undefined stands for no name. */
static char *name_or_empty(struct mw_v8_heap *heap, uint64_t word)
{
	struct mw_v8_object object;

	if (mw_v8_is_smi(word) || mw_v8_load(heap, word, &object) >= MW_V8_FIRST_NONSTRING_TYPE)
		return mw_strdup("");
	return mw_v8_string(heap, word);
}

/* The names follow those of the scope's variables, and a word about each variable. */
static char *name_in_scope(struct mw_v8_heap *heap, const struct mw_v8_object *scope)
{
	const struct mw_v8_layout *layout = &heap->layout;
	const uint64_t word = scope_slot(heap, scope, 0);
	const int32_t flags =
		layout->release->has_raw_scope_flags ? (int32_t)word : mw_v8_smi(word);
	const int64_t locals =
		mw_v8_smi(scope_slot(heap, scope, layout->constants.scope_local_count));
	int64_t index = layout->constants.scope_first_variable + locals +
			(locals > MAX_INLINE_LOCAL_NAMES ? 1 : locals) +
			!!(flags & SCOPE_HAS_CLASS_VARIABLE);

	if (flags & SCOPE_HAS_NAME) {
		char *name = name_or_empty(heap, scope_slot(heap, scope, index));

		if (!name || *name)
			return name;
		free(name);
		index += 2;
	}
	return name_or_empty(heap,
			     flags & SCOPE_HAS_INFERRED_NAME ? scope_slot(heap, scope, index) : 0);
}

char *mw_v8_function_name(struct mw_v8_heap *heap, const struct mw_v8_function *function)
{
	const struct mw_v8_constants *constants = &heap->layout.constants;
	const uint64_t word = mw_v8_field(heap, &function->shared, constants->shared_name);
	const uint64_t kind =
		mw_v8_field(heap, &function->shared, constants->shared_flags) & KIND_MASK;
	struct mw_v8_object object;

	if (kind == KIND_MEMBERS_INITIALIZER)
		return mw_strdup("<instance_members_initializer>");
	if (kind == KIND_STATIC_INITIALIZER)
		return mw_strdup("<static_initializer>");

	char *name = mw_v8_load(heap, word, &object) == constants->scope_type
			     ? name_in_scope(heap, &object)
			     : name_or_empty(heap, word);

	if (!name || *name)
		return name;
	free(name);
	mw_v8_load(heap, mw_v8_field(heap, &function->script, SCRIPT_EVAL_FROM), &object);
	return mw_strdup(object.type == constants->shared_type ? "eval" : "<anonymous>");
}

/* In place. An ES module is named by its URL. */
static void url_to_path(char *url)
{
	const char *in = url + strlen(FILE_SCHEME);
	char *out = url;

	while (*in) {
		if (in[0] == '%' && isxdigit((unsigned char)in[1]) &&
		    isxdigit((unsigned char)in[2])) {
			*out++ = (char)strtol((char[]){ in[1], in[2], 0 }, NULL, 16);
			in += 3;
		} else {
			*out++ = *in++;
		}
	}
	*out = 0;
}

char *mw_v8_function_file(struct mw_v8_heap *heap, const struct mw_v8_function *function,
			  int64_t *first_line)
{
	const struct mw_v8_object *script = &function->script;
	char *name =
		mw_v8_string(heap, mw_v8_field(heap, script, heap->layout.release->source_url));

	*first_line = 1;
	if (!name || !*name) {
		free(name);
		name = mw_v8_string(heap,
				    mw_v8_field(heap, script, heap->layout.constants.script_name));
		*first_line += mw_v8_smi(mw_v8_field(heap, script, SCRIPT_LINE_OFFSET));
	}
	if (!name || !*name) {
		free(name);
		return mw_strdup("<eval>");
	}
	if (mw_text_starts(name, FILE_SCHEME "/"))
		url_to_path(name);
	else if (mw_text_starts(name, DATA_SCHEME))
		name[strlen(DATA_SCHEME)] = 0; /* The rest is the whole source. */
	return name;
}

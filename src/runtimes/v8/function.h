/* A function of a script: its SharedFunctionInfo, and what that leads to. */
#ifndef MW_RUNTIMES_V8_FUNCTION_H
#define MW_RUNTIMES_V8_FUNCTION_H

#include "runtimes/v8/objects.h"

/* A bytecode offset. -1 is a real one: the check of the stack at a function's entry. */
#define MW_V8_NO_OFFSET INT32_MIN

struct mw_v8_function {
	struct mw_v8_object shared, script;
	/* They change when the objects move, and no other script or function ever has them. */
	uint64_t script_key, key;
};

/* False for anything else, such as a builtin function. */
bool mw_v8_function_load(struct mw_v8_heap *heap, uint64_t shared, struct mw_v8_function *function);

/* False if it has none now. */
bool mw_v8_function_bytecode(struct mw_v8_heap *heap, const struct mw_v8_function *function,
			     struct mw_v8_object *bytecode);

/* As in V8's stack traces; NULL if it cannot be read. The caller frees it. */
char *mw_v8_function_name(struct mw_v8_heap *heap, const struct mw_v8_function *function);

/* A path, a URL or <eval>. The caller frees it. *first_line is what the source starts at. */
char *mw_v8_function_file(struct mw_v8_heap *heap, const struct mw_v8_function *function,
			  int64_t *first_line);

#endif

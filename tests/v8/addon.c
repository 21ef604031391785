/* A Node add-on whose one function leaks. Node-API is stable, so it needs none of Node's headers.
 */
#include <stddef.h>
#include <stdlib.h>

#define LEAKED_BYTES 100000

typedef void *callback(void *env, void *info);

int napi_create_function(void *env, const char *name, size_t len_bytes, callback *call, void *data,
			 void **function);
void *napi_register_module_v1(void *env, void *exports);

static void *volatile block;

static void *leak(void *env, void *info)
{
	(void)env;
	(void)info;
	block = malloc(LEAKED_BYTES);
	return NULL;
}

void *napi_register_module_v1(void *env, void *exports)
{
	void *function = exports;

	napi_create_function(env, "", 0, leak, NULL, &function);
	return function;
}

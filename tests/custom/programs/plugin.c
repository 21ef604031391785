/* A library whose allocator is static, and is first used by its constructor. */
#include <stdlib.h>

volatile long plugin_start_bytes = 4321;
void *volatile plugin_state;

static __attribute__((noinline)) void *plugin_get(long size)
{
	return plugin_state = malloc((size_t)size);
}

static __attribute__((constructor)) void start(void)
{
	plugin_get(plugin_start_bytes);
}

void *plugin_work(long size)
{
	return plugin_get(size);
}

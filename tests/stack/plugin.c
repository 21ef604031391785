/* Built twice, with the same layout and another name for the function that leaks. */
#include "keep.h"

#ifndef LEAK
#define LEAK leak_a
#endif

FRAME static void LEAK(size_t bytes)
{
	KEEP(bytes);
}

void plugin_run(size_t bytes)
{
	LEAK(bytes);
	NO_TAIL_CALL();
}

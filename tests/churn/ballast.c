/* A program of some size. It takes a block of 37 MiB; with an argument, one of 41 elsewhere. */
#include <stdlib.h>

#ifndef TAKE
#define TAKE take_block
#endif
#ifndef BALLAST_BYTES
#define BALLAST_BYTES (4 << 20)
#endif

#define FRAME __attribute__((noinline, used))

static const char ballast[BALLAST_BYTES] __attribute__((used)) = { 1 };
static void *volatile kept;

static inline __attribute__((always_inline)) void inlined_take(size_t bytes)
{
	kept = malloc(bytes);
}

FRAME static void TAKE(void)
{
	inlined_take(37 << 20);
}

FRAME static void take_more(void)
{
	inlined_take(41 << 20);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		take_more();
	else
		TAKE();
	return !kept;
}

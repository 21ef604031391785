/* An allocator shaped like Chromium's: operator new goes round malloc, and operator delete is free.
 */
#include "tally.h"

#define GRAIN 16

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, readability-*): the names are the point. */
void *_Znwm(size_t size);
void _ZdlPv(void *block) __attribute__((alias("free"), nothrow, leaf));
void __libc_cfree(void *block) __attribute__((alias("free"), nothrow, leaf));
void *memalign(size_t alignment, size_t size);

static char pool[1 << 20] __attribute__((aligned(GRAIN)));
static volatile size_t used, frees;

static FRAME void *take(size_t alignment, size_t size)
{
	size_t start = (used + alignment - 1) & -alignment;

	used = start + size + 1;
	return pool + start;
}

FRAME void *malloc(size_t size)
{
	return take(GRAIN, size);
}

FRAME void *memalign(size_t alignment, size_t size)
{
	return take(alignment, size);
}

FRAME void *_Znwm(size_t size)
{
	void *block = take(GRAIN, size);

	REQUIRE(block);
	return block;
}

FRAME void free(void *block)
{
	frees += block != NULL;
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*, readability-*) */

static FRAME void counted(void)
{
	for (int i = 0; i < 100; i++) {
		_ZdlPv(use(_Znwm(opaque(40))));
		free(use(malloc(opaque(24))));
	}
}

int main(void)
{
	counted();
	say("total", 6400);
	say("count", frees);
	free(take(GRAIN, 1));
	return 0;
}

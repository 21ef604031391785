/* A malloc beside its caller, which gcc lets keep values in scratch registers across the calls. */
#include "tally.h"

#define GRAIN 16

static char pool[1 << 20] __attribute__((aligned(GRAIN)));
static size_t used, frees;

__attribute__((noinline)) void *malloc(size_t size)
{
	void *block = pool + used;

	used += (size + GRAIN) & -(size_t)GRAIN;
	return block;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((noinline)) void free(void *block)
{
	frees += block != NULL;
}

static FRAME uint64_t counted(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
			      uint64_t f)
{
	for (int i = 0; i < 100; i++) {
		free(use(malloc(opaque(24))));
		a += b, b += c, c += d, d += e, e += f, f ^= a;
	}
	return a + b + c + d + e + f;
}

int main(void)
{
	say("result", counted(1, 2, 3, 4, 5, 6));
	say("total", 2400);
	say("count", frees);
	return 0;
}

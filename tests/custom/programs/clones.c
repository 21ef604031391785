/* Functions that an optimizer clones, inlines, or leaves too short to patch. */
#include "ledger.h"

struct zone {
	long used;
	char bytes[1 << 20];
};

struct zone the_zone;

/* Its unused and constant arguments are dropped, so `size` arrives first. */
static KEPT void *zone_get(const char *unused, struct zone *zone, long scale, long size)
{
	(void)unused;
	zone->used += size * scale;
	return zone->bytes + zone->used - size * scale;
}

static inline __attribute__((always_inline)) void *sometimes_inlined(long size)
{
	return zone_get("b", &the_zone, 2, size);
}

static inline __attribute__((always_inline)) void *always_inlined(long size)
{
	return zone_get("c", &the_zone, 2, size);
}

KEPT void zone_put(void *block)
{
	REQUIRE(block);
}

/* A function of no known size, in the assembly of either processor. */
__asm__(".pushsection .text\n.globl unsized\n.type unsized, %function\n.balign 4\n"
	"unsized: ret\n.popsection");
void unsized(void *block);

int main(int argc, char **argv)
{
	void *(*volatile indirect)(long) = sometimes_inlined;

	(void)argv;
	for (long size = argc; size <= 100; size++) {
		unsized(zone_get("a", &the_zone, 2, size));
		zone_put(sometimes_inlined(size));
		zone_put(indirect(size));
		REQUIRE(always_inlined(size));
		for (int i = 0; i < 4; i++)
			ledger_add(2 * size);
	}
	ledger_print();
	return 0;
}

/* Arenas that lie under others. Clearing one clears those under it, with no call for them. */
#include "ledger.h"

#define ARENAS 12

struct arena {
	struct arena *parent;
	long used;
	char bytes[1 << 16];
};

static struct arena arenas[ARENAS];
volatile long calls;

KEPT struct arena *arena_new(struct arena *parent, int index)
{
	arenas[index].parent = parent;
	return &arenas[index];
}

KEPT void *arena_get(struct arena *arena, long size)
{
	arena->used += size;
	return arena->bytes + arena->used - size;
}

KEPT void arena_clear(struct arena *cleared)
{
	calls++;
	for (struct arena *arena = arenas; arena < arenas + ARENAS; arena++) {
		const struct arena *above = arena;

		while (above && above != cleared)
			above = above->parent;
		if (above || !cleared) {
			ledger.live -= arena->used;
			arena->used = 0;
		}
	}
}

/* With an argument, it only ever clears all arenas at once. */
int main(int argc, char **argv)
{
	struct arena *made[ARENAS];
	unsigned seed = 1;

	(void)argv;
	for (int i = 0; i < ARENAS; i++)
		made[i] = arena_new(i < 2 ? NULL : made[i / 2 - 1], i);
	for (int i = 1; i <= 5020; i++) {
		long size = 1 + rand_r(&seed) % 100;

		REQUIRE(arena_get(made[rand_r(&seed) % ARENAS], size));
		ledger_add(size);
		if (i % 50 == 0)
			arena_clear(argc > 1 ? NULL : made[rand_r(&seed) % ARENAS]);
	}
	ledger_print();
	return 0;
}

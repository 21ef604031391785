/* Functions whose arguments are not where their declarations suggest. */
#include "ledger.h"

#ifdef __x86_64__
#define OTHER_CONVENTION __attribute__((ms_abi))
#else
#define OTHER_CONVENTION
#endif

static char store[1 << 20];
static volatile long reached;

KEPT void *take(long size)
{
	ledger_add(size);
	return store + ledger.total - size;
}

KEPT OTHER_CONVENTION void *obtain_by_other_rules(long tag, long size)
{
	void *block = take(size);

	REQUIRE(tag == 3 * size);
	return block;
}

/* `step` starts as a constant and is not passed, yet it has a location because it changes. */
static KEPT void *obtain_in_steps(long step, long size)
{
	while (step < size)
		step = 2 * step + ledger.count;
	reached = step;
	return take(size);
}

typedef union {
	const long *whole;
	const char *bytes;
} any_pointer __attribute__((transparent_union));

KEPT void *obtain_after_union(any_pointer pointer, long size)
{
	REQUIRE(pointer.bytes == store);
	return take(size);
}

static KEPT void note_constant(long constant, long size)
{
	reached = constant * size + ledger.count;
}

/* More is on the stack than a hook copies when it cannot tell how much there is. */
struct huge {
	char bytes[5000];
};

KEPT void *variadic_after_huge(struct huge huge, ...)
{
	REQUIRE(huge.bytes[sizeof(huge.bytes) - 1] == 1);
	return store;
}

int main(int argc, char **argv)
{
	static struct huge huge = { .bytes[sizeof(huge.bytes) - 1] = 1 };

	(void)argv;
	REQUIRE(variadic_after_huge(huge, 0));
	for (volatile long size = argc; size <= 10; size++) {
		REQUIRE(obtain_by_other_rules(3 * size, size));
		REQUIRE(obtain_in_steps(300, size * 100));
		REQUIRE(obtain_after_union((const char *)store, size));
		note_constant(0x1fe, size);
	}
	ledger_print();
	return 0;
}

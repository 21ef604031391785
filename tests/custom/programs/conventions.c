/* Functions that a hook could harm. Each checks what it is given, and main what comes back. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include "ledger.h"

#define ROUNDS 100

struct big {
	long words[200];
};

struct mixed {
	double real;
	long whole;
};

struct span {
	char *start;
	long size;
};

static char store[1 << 22];
static jmp_buf escape;

static char *take(long size)
{
	ledger_add(size);
	return store + ledger.total - size;
}

KEPT void *get_floats(double a, float b, long size, long double c, double d)
{
	REQUIRE(a == 1.5 && b == 2.5F && c == 3.5L && d == 4.5);
	errno = EDOM;
	return take(size);
}

KEPT void *get_stacked(long a, long b, long c, long d, long e, long f, long g, long h, short i,
		       int size)
{
	REQUIRE(a + b + c + d + e + f + g + h == 36 && g == 7 && i == -9);
	return take(size);
}

KEPT void *get_after_structs(struct big big, struct mixed mixed, long size)
{
	REQUIRE(big.words[0] == 1 && big.words[199] == 2 && mixed.real == 0.5 && mixed.whole == 3);
	return take(size);
}

KEPT void *get_variadic(long size, int count, ...)
{
	va_list args;

	va_start(args, count);
	for (int i = 0; i < count; i++)
		REQUIRE(va_arg(args, int) == i && va_arg(args, double) == i / 2.0);
	va_end(args);
	return take(size);
}

KEPT struct span get_span(long size)
{
	return (struct span){ take(size), size };
}

KEPT void *get_or_jump(long size)
{
	if (size % 3 == 0)
		longjmp(escape, 1);
	return take(size);
}

KEPT void *get_or_quit(long size)
{
	if (!size)
		pthread_exit(store);
	return take(size);
}

/* The upper half of the register holds what the caller had there. */
KEPT void *get_narrow(int size)
{
	return take(size);
}

KEPT struct big make_big(long first, int last)
{
	return (struct big){ .words = { [0] = first, [199] = last } };
}

/* On x86_64, its loop starts at its first instruction. */
KEPT long count_down(volatile long *left)
{
	while (--*left > 0)
		;
	return *left;
}

/* The compiler knows which registers this leaves alone, and keeps the caller's values in them. */
static KEPT void *get_leaf(long size)
{
	ledger.count++;
	ledger.peak = ledger.live = ledger.total += size;
	return store + ledger.total - size;
}

KEPT long keep_registers(long a, long b, long c, long d, long e, double f)
{
	char *block = get_leaf(a);

	return (block >= store) + a + b * c + d * e + (long)(f * (double)a);
}

/* No table gives the size of a frame that is both realigned and variable. */
KEPT void call_from_odd_frame(const struct big *big, long size)
{
	static void *volatile seen __attribute__((unused));
	_Alignas(64) char aligned[64];

	seen = aligned;
	seen = __builtin_alloca((size_t)size);
	REQUIRE(get_after_structs(*big, (struct mixed){ 0.5, 3 }, size));
	seen = NULL;
}

static void *quit(void *unused)
{
	(void)unused;
	get_or_quit(0);
	return NULL;
}

static KEPT void jump_from_depth(long size)
{
	volatile char room[300];

	room[0] = 0;
	if (!setjmp(escape))
		REQUIRE(get_or_jump(size + room[0]));
}

static void one_round(long n)
{
	void *(*volatile narrow)(int) = get_narrow;
	volatile long wide = n + (1L << 40);
	volatile long left = 5;
	struct big big = make_big(1, 2);

	REQUIRE(make_big(n, -7).words[199] == -7);
	jump_from_depth(n);
	errno = 0;
	REQUIRE(get_floats(1.5, 2.5F, n, 3.5L, 4.5) && errno == EDOM);
	REQUIRE(get_stacked(1, 2, 3, 4, 5, 6, 7, 8, -9, (int)n));
	REQUIRE(get_after_structs(big, (struct mixed){ 0.5, 3 }, n));
	call_from_odd_frame(&big, n);
	REQUIRE(get_variadic(n, 10, 0, 0.0, 1, 0.5, 2, 1.0, 3, 1.5, 4, 2.0, 5, 2.5, 6, 3.0, 7, 3.5,
			     8, 4.0, 9, 4.5));
	REQUIRE(get_span(n).size == n);
	REQUIRE(narrow((int)wide));
	REQUIRE(keep_registers(n, 2, 3, 4, 5, 2.0) == 27 + 3 * n);
	REQUIRE(count_down(&left) == 0);
}

int main(void)
{
	pthread_t thread;
	void *result = NULL;

	for (volatile long n = 1; n <= ROUNDS; n++)
		one_round(n);
	REQUIRE(pthread_create(&thread, NULL, quit, NULL) == 0);
	REQUIRE(pthread_join(thread, &result) == 0 && result == store);
	REQUIRE(get_or_quit(9));
	ledger_print();
	return 0;
}

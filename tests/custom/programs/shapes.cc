/* Types that are not passed as their size suggests. Each function checks what it is given. */
#include "ledger.h"

struct __attribute__((packed)) Packed {
	char tag;
	long whole;
};

struct __attribute__((packed)) Bits {
	char tag;
	long low : 9;
};

struct Pinned {
	long first, second;

	Pinned(long a, long b) : first(a), second(b)
	{
	}
	Pinned(const Pinned &) = delete;
};

struct Movable {
	long first, second;

	Movable(long a, long b) : first(a), second(b)
	{
	}
	Movable(const Movable &) = delete;
	Movable(Movable &&) = default;
};

struct Base {
};

struct Derived : virtual Base {
	long whole = 7;
};

struct Pair {
	long first, second;
};

enum class Kind : short {
	odd = -3
};

static char store[1 << 20];

static void *take(long size)
{
	ledger_add(size);
	return store + ledger.total - size;
}

KEPT void *obtain_after_packed(Packed packed, long size)
{
	REQUIRE(packed.tag == 1 && packed.whole == 2);
	return take(size);
}

KEPT void *obtain_after_bits(Bits bits, long size)
{
	REQUIRE(bits.tag == 1 && bits.low == 2);
	return take(size);
}

KEPT void *obtain_after_pinned(Pinned pinned, long size)
{
	REQUIRE(pinned.first == 1 && pinned.second == 2);
	return take(size);
}

KEPT void *obtain_after_movable(Movable movable, long size)
{
	REQUIRE(movable.first == 1 && movable.second == 2);
	return take(size);
}

/* NOLINTNEXTLINE(performance-unnecessary-value-param): the copy is the point. */
KEPT void *obtain_after_derived(Derived derived, long size)
{
	REQUIRE(derived.whole == 7);
	return take(size);
}

KEPT void *obtain_after_pair(Pair pair, Kind kind, long size)
{
	REQUIRE(pair.first == 1 && pair.second == 2 && kind == Kind::odd);
	return take(size);
}

KEPT Packed give_packed(long n)
{
	return Packed{ 1, n };
}

KEPT Pinned give_pinned(long n)
{
	return Pinned(1, n);
}

KEPT __complex__ long double give_complex(long n)
{
	return n;
}

int main(int argc, char ** /*argv*/)
{
	for (long n = argc; n <= 10; n++) {
		REQUIRE(obtain_after_packed(Packed{ 1, 2 }, n));
		REQUIRE(obtain_after_bits(Bits{ 1, 2 }, n));
		REQUIRE(obtain_after_pinned(Pinned(1, 2), n));
		REQUIRE(obtain_after_movable(Movable(1, 2), n));
		REQUIRE(obtain_after_derived(Derived(), n));
		REQUIRE(obtain_after_pair(Pair{ 1, 2 }, Kind::odd, n));
		REQUIRE(give_packed(n).whole == n && give_pinned(n).second == n);
		REQUIRE(__real__ give_complex(n) == n);
	}
	ledger_print();
	return 0;
}

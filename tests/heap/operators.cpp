/* Calls every operator new and delete, and has some of them fail. */
#include <new>

#include "tally.h"

/* Older clangs declare these only on request. */
void operator delete(void *block, size_t size) noexcept;
void operator delete[](void *block, size_t size) noexcept;
void operator delete(void *block, size_t size, std::align_val_t alignment) noexcept;
void operator delete[](void *block, size_t size, std::align_val_t alignment) noexcept;

static uint64_t total, count;

static void *got(void *block, size_t size, size_t alignment)
{
	REQUIRE(use(block) && reinterpret_cast<uintptr_t>(block) % alignment == 0);
	total += size;
	count++;
	return block;
}

/* A multiple of the alignment, to which the C++ library would round it up. */
static FRAME void counted(size_t size)
{
	const auto wide = static_cast<std::align_val_t>(128);
	const auto &quiet = std::nothrow;

	operator delete(got(operator new(size), size, 16));
	operator delete(got(operator new(size), size, 16), size);
	operator delete(got(operator new(size, quiet), size, 16), quiet);
	operator delete(got(operator new(size, wide), size, 128), wide);
	operator delete(got(operator new(size, wide), size, 128), size, wide);
	operator delete(got(operator new(size, wide, quiet), size, 128), wide, quiet);
	operator delete[](got(operator new[](size), size, 16));
	operator delete[](got(operator new[](size), size, 16), size);
	operator delete[](got(operator new[](size, quiet), size, 16), quiet);
	operator delete[](got(operator new[](size, wide), size, 128), wide);
	operator delete[](got(operator new[](size, wide), size, 128), size, wide);
	operator delete[](got(operator new[](size, wide, quiet), size, 128), wide, quiet);
}

static int handled;

static FRAME void fail()
{
	const size_t huge = opaque(SIZE_MAX / 4);
	int caught = 0;

	REQUIRE(!use(operator new(huge, std::nothrow)));
	std::set_new_handler([] {
		handled++;
		throw std::bad_alloc();
	});
	try {
		use(operator new(huge));
	} catch (const std::bad_alloc &) {
		caught++;
	}
	say("caught", static_cast<uint64_t>(caught));
	say("handled", static_cast<uint64_t>(handled));
}

int main(int argc, char ** /* argv */)
{
	if (argc > 1)
		fail();
	for (size_t i = 1; i <= 100; i++)
		counted(128 * i);
	say("total", total);
	say("count", count);
}

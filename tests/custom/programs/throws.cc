/* Exceptions that leave named functions. With an argument, the first waits for a line of input. */
#include <cstring>
#include <link.h>
#include <stdexcept>
#include <string>

#include "ledger.h"

namespace
{
char store[1 << 20];
long unwound;
bool waits;

struct Guard {
	Guard() = default;
	Guard(const Guard &) = delete;
	Guard &operator=(const Guard &) = delete;
	~Guard()
	{
		unwound++;
	}
};

int count_object(dl_phdr_info * /*info*/, size_t /*size*/, void *count)
{
	++*static_cast<int *>(count);
	return 0;
}
} // namespace

struct Pool {
	void *get(std::string why, long size);
	void put(void *block);
	std::string describe(long size) const;
	long used = 0;
};

KEPT void *Pool::get(std::string why, long size)
{
	Guard guard;

	if (waits && size == 4) {
		puts("inside");
		fflush(stdout);
		waits = getchar() == EOF;
	}
	if (size % 4 == 0)
		throw std::length_error(why.append("!"));
	ledger_add(size);
	return store + (used += size);
}

KEPT void Pool::put(void *block)
{
	if (!block)
		throw std::invalid_argument("null");
	used++;
}

KEPT std::string Pool::describe(long size) const
{
	return std::to_string(used + size);
}

KEPT long attempt(Pool &pool, long size, long depth)
{
	Guard guard;

	if (depth)
		return attempt(pool, size, depth - 1) + 1;
	try {
		void *block = pool.get("too round", size);

		if (size % 2 == 0) {
			pool.put(block);
			ledger.live -= size;
		}
		pool.put(nullptr);
	} catch (const std::length_error &error) {
		REQUIRE(strcmp(error.what(), "too round!") == 0);
	} catch (const std::invalid_argument &) {
		REQUIRE(!pool.describe(size).empty());
	}
	return size;
}

int main(int argc, char ** /*argv*/)
{
	Pool pool;
	int objects = 0;

	waits = argc > 1;
	for (long size = 1; size <= 200; size++)
		REQUIRE(attempt(pool, size, size % 7) == size + size % 7);
	dl_iterate_phdr(count_object, &objects);
	printf("unwound %ld\nobjects %d\n", unwound, objects);
	ledger_print();
	return 0;
}

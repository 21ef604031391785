// Calls each of INSTANCES instances of one allocating template once.
#include <cstddef>
#include <utility>

#ifndef INSTANCES
#define INSTANCES 10
#endif

enum {
	BLOCK_BYTES = 16
};
static char arena[INSTANCES * BLOCK_BYTES];
static size_t used;
static volatile size_t bytes_by_type[INSTANCES];

template <size_t type> void *Alloc(size_t size)
{
	bytes_by_type[type] += size;
	used += size;
	return arena + used - size;
}

template <size_t... types> static void allocate_each(std::index_sequence<types...>)
{
	static void *(*volatile const allocators[])(size_t) = { Alloc<types>... };

	for (auto allocator : allocators)
		allocator(BLOCK_BYTES);
}

int main()
{
	allocate_each(std::make_index_sequence<INSTANCES>());
}

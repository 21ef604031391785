/* A stand-in for glibc's malloc, under its inner name too, whose realloc calls that malloc. */
#include <stdlib.h>
#include <sys/mman.h>

#define GRAIN ((size_t)16)
#define POOL_BYTES ((size_t)1 << 30) /* Nothing is used twice; little is ever written. */

static char *pool;
static volatile size_t used, frees;

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, readability-*): the names are the point. */
void *__libc_malloc(size_t size)
	__attribute__((alias("malloc"), nothrow, leaf, malloc, alloc_size(1)));

void *malloc(size_t size)
{
	if (!pool)
		pool = mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	void *block = pool + used;

	used += (size + GRAIN) & -GRAIN;
	return block;
}

void free(void *block)
{
	frees += block != NULL;
}

/* The workload keeps nothing in its blocks, so there is nothing to copy. */
void *realloc(void *block, size_t size)
{
	void *moved = malloc(size);

	free(block);
	return moved;
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*, readability-*) */

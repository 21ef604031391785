/* A server whose pools all lead to each other, so that each global leads to every block. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PIECE_BYTES 2000
#define STALE_WORDS 64
#define NOINLINE __attribute__((noinline))

struct pool {
	struct pool *parent, *child, *sibling;
	void **pieces;
	char settings[4][64];
};

struct pool *top_pool, *cache_pool, *query_pool;
char *host, *port, *user, *zone;
void *reservation;

static void *block_of(size_t size)
{
	void *block = calloc(1, size);

	if (!block)
		abort();
	return block;
}

static struct pool *pool_of(const char *name, struct pool *parent, size_t count)
{
	struct pool *pool = block_of(sizeof(*pool));
	size_t bytes = 0;

	pool->parent = parent;
	if (parent) {
		pool->sibling = parent->child;
		parent->child = pool;
	}
	pool->pieces = (void **)block_of(count * sizeof(*pool->pieces));
	for (size_t i = 0; i < count; i++) {
		pool->pieces[i] = block_of(PIECE_BYTES);
		bytes += malloc_usable_size(pool->pieces[i]);
	}
	printf("%s %zu\n", name,
	       bytes + malloc_usable_size(pool) + malloc_usable_size((void *)pool->pieces));
	return pool;
}

/* As any function that has worked on it does, in the stack that the next call will use. */
static NOINLINE void leave_copies(void *block)
{
	void *volatile words[STALE_WORDS];

	for (size_t i = 0; i < STALE_WORDS; i++)
		words[i] = block;
	(void)words[0];
}

int main(void)
{
	void *volatile request = block_of(PIECE_BYTES * STALE_WORDS);
	char byte;

	top_pool = pool_of("top_pool", NULL, 200);
	cache_pool = pool_of("cache_pool", top_pool, 900);
	query_pool = pool_of("query_pool", top_pool, 400);
	host = cache_pool->settings[0];
	port = cache_pool->settings[1];
	user = top_pool->settings[2];
	zone = query_pool->settings[3];
	reservation = block_of((size_t)512 << 20);
	printf("request %zu\nready 1\n", malloc_usable_size(request));
	fflush(stdout);
	leave_copies(request);
	return read(0, &byte, 1) > 0;
}

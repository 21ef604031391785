/* Threads that open malloc's arenas, beside a reservation that is made just as they are. */
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>

#include "../launch/workload.h"

#define HEAP_BYTES (64 * MIB)
#define THREADS 3
#define BLOCK_BYTES 2000
#define FILLED_BYTES (4 * MIB)

static pthread_barrier_t all_filled;

static NAMED void keep_nothing(void)
{
	free(malloc(1));
}

static NAMED void fill(void)
{
	for (long filled = 0; filled < FILLED_BYTES; filled += BLOCK_BYTES)
		memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
}

static void *work(void *unused)
{
	keep_nothing();
	fill();
	pthread_barrier_wait(&all_filled);
	return unused;
}

static NAMED void reserve_alike(void)
{
	char *base = mmap(NULL, 2 * HEAP_BYTES, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	size_t skipped = -(uintptr_t)base % HEAP_BYTES;
	char *heap = base + skipped;

	require(base != MAP_FAILED, "mmap");
	if (skipped)
		munmap(base, skipped);
	munmap(heap + HEAP_BYTES, HEAP_BYTES - skipped);
	require(mprotect(heap, FILLED_BYTES, PROT_READ | PROT_WRITE) == 0, "mprotect");
	memset(heap, 1, FILLED_BYTES);
}

int main(void)
{
	pthread_t threads[THREADS];

	mallopt(M_ARENA_MAX, THREADS + 1);
	reserve_alike();
	pthread_barrier_init(&all_filled, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		require(pthread_create(&threads[i], NULL, work, NULL) == 0, "pthread_create");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	say("reserved", THREADS * HEAP_BYTES);
	say("filled", THREADS * FILLED_BYTES);
	return 0;
}

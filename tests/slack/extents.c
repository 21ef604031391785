/* Fills jemalloc's heap from two threads, says what it holds and what jemalloc counts, and waits.
 */
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static void *blocks[2][6000];
static sem_t done;

static void fill(void **own)
{
	static const size_t limits[] = { 16, 100, 100, 1000, 1000, 14000, 14000, 40000 };
	uint64_t state = 1;

	for (size_t i = 0; i < COUNT(blocks[0]); i++) {
		state = state * 6364136223846793005U + 1442695040888963407U;

		size_t bytes = i % 2000 ? 1 + (state >> 33) % limits[i % COUNT(limits)] : 3000000;

		own[i] = memset(mallocx(bytes, i % 97 ? 0 : MALLOCX_ALIGN(8192)), 'x', bytes);
		memset(own[i], 'x', sallocx(own[i], 0));
	}
	for (size_t i = 0; i < COUNT(blocks[0]); i++)
		if (i % 5 != 2 || i > COUNT(blocks[0]) / 2) {
			dallocx(own[i], 0);
			own[i] = NULL;
		}
}

static void *fill_and_stay(void *own)
{
	fill(own);
	sem_post(&done);
	for (;;)
		pause();
	return NULL;
}

static size_t statistic(const char *name)
{
	uint64_t epoch = 1;
	size_t value = 0;
	size_t len = sizeof(value);

	if (mallctl("epoch", NULL, NULL, &epoch, sizeof(epoch)) ||
	    mallctl(name, &value, &len, NULL, 0))
		exit(99);
	return value;
}

int main(void)
{
	static char buffer[BUFSIZ];
	pthread_t thread;

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	sem_init(&done, 0, 0);
	if (pthread_create(&thread, NULL, fill_and_stay, (void *)blocks[1]))
		return 99;
	sem_wait(&done);
	fill(blocks[0]);
	for (size_t i = 0; i < COUNT(blocks); i++)
		for (size_t j = 0; j < COUNT(blocks[0]); j++)
			if (blocks[i][j])
				printf("%p %zu\n", blocks[i][j], sallocx(blocks[i][j], 0));
	printf("page %zu\n", statistic("arenas.page"));
	printf("pid %d\nallocated %zu\nactive %zu\ncached %zu\ndirty %zu\nready 1\n", (int)getpid(),
	       statistic("stats.allocated"), statistic("stats.active"),
	       statistic("stats.arenas.4096.tcache_bytes"),
	       statistic("stats.arenas.4096.pdirty") * statistic("arenas.page"));
	fflush(stdout);
	_exit(read(STDIN_FILENO, buffer, 1) != 0);
}

/*
 * worker MIB [hold]: takes MIB of heap in take_heap and as much mapped memory in take_mapping,
 * and churns. Under MPI, rank N takes N + 1 times as
 * much. With `hold` it says so and waits for its input to end.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define BLOCK_BYTES 4096
#define CHURN_ROUNDS 20000
#define HARD_ERROR 99

static void *volatile kept;

static __attribute__((noinline)) void take_heap(size_t bytes)
{
	for (size_t i = 0; i < bytes / BLOCK_BYTES; i++)
		kept = malloc(BLOCK_BYTES);
}

static __attribute__((noinline)) void take_mapping(size_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		exit(HARD_ERROR);
	memset(pages, 1, bytes);
	kept = pages;
}

static __attribute__((noinline)) void churn(void)
{
	for (size_t i = 0; i < CHURN_ROUNDS; i++) {
		kept = malloc(1 + i % 100);
		kept = realloc(kept, 200);
		free(kept);
	}
}

int main(int argc, char **argv)
{
	const char *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK");

	if (argc < 2)
		return HARD_ERROR;

	size_t bytes = strtoul(argv[1], NULL, 10) * MIB * (rank ? strtoul(rank, NULL, 10) + 1 : 1);

	take_heap(bytes);
	take_mapping(bytes);
	churn();
	if (argc > 2) {
		puts("holding");
		fflush(stdout);
		while (getchar() != EOF)
			;
	}
	return 0;
}

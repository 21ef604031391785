/* Holds known amounts of heap in known functions, over a time long enough to draw. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define STEPS 40
#define STEP_US 5000
#define CACHE_BYTES 65536
#define INDEX_BYTES 200000
#define SCRATCH_BYTES 100
#define SCRATCH_PER_STEP 25

static void *volatile cache[STEPS], *volatile index_pages[STEPS], *volatile scratch;

static inline __attribute__((always_inline)) void *filled(size_t len_bytes)
{
	void *block = malloc(len_bytes);

	if (!block)
		abort();
	return memset(block, 1, len_bytes);
}

static APART void grow_cache(int step)
{
	cache[step] = filled(CACHE_BYTES);
}

static APART void build_index(int step)
{
	index_pages[step] = filled(INDEX_BYTES);
}

static APART void use_scratch(void)
{
	for (int i = 0; i < SCRATCH_PER_STEP; i++) {
		scratch = filled(SCRATCH_BYTES);
		free(scratch);
	}
}

int main(void)
{
	for (int step = 0; step < STEPS; step++) {
		use_scratch();
		grow_cache(step);
		if (step < STEPS / 2)
			build_index(step);
		else if (step >= STEPS * 3 / 4)
			for (int half = 0; half < 2; half++)
				free(index_pages[(step - STEPS * 3 / 4) * 2 + half]);
		usleep(STEP_US);
	}
	/* The peak comes at the last step before the index begins to shrink. */
	printf("cache_peak %d\ncache_end %d\ncache_count %d\ncache_size %d\n",
	       (STEPS * 3 / 4 + 1) * CACHE_BYTES, STEPS * CACHE_BYTES, STEPS, CACHE_BYTES);
	printf("index_peak %d\nindex_size %d\nscratch_count %d\n", STEPS / 2 * INDEX_BYTES,
	       INDEX_BYTES, STEPS * SCRATCH_PER_STEP);
	return 0;
}

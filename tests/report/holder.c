/* Holds memory in known functions: holder CACHE_MIB LEAK_BYTES. With REBUILT, all its code moves.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KEPT __attribute__((noinline))
#define MIB ((size_t)1 << 20)
#define TABLE_BYTES (8 * MIB)
#define KNOWN_LEAK_BYTES 3000
#define SETUP_FAILED 99

static void *volatile last;

#ifdef REBUILT
#line 500
KEPT static void new_feature(void)
{
	printf("rebuilt 1\n");
}
#else
static void new_feature(void)
{
}
#endif

static inline __attribute__((always_inline)) void fill(size_t bytes)
{
	last = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (last == MAP_FAILED)
		exit(SETUP_FAILED);
	memset(last, 1, bytes);
}

KEPT static void load_table(void)
{
	fill(TABLE_BYTES);
	printf("table %zu\n", TABLE_BYTES);
}

KEPT static void grow_cache(size_t bytes)
{
	fill(bytes);
	printf("cache %zu\n", bytes);
}

KEPT static void known_leak(void)
{
	last = malloc(KNOWN_LEAK_BYTES);
	printf("known %d\n", KNOWN_LEAK_BYTES);
}

KEPT static void new_leak(size_t bytes)
{
	last = bytes ? malloc(bytes) : NULL;
	printf("leak %zu\n", bytes);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return SETUP_FAILED;
	new_feature();
	load_table();
	grow_cache(strtoul(argv[1], NULL, 0) * MIB);
	known_leak();
	new_leak(strtoul(argv[2], NULL, 0));
	return 0;
}

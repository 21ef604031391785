/* Holds 48 MiB in a jemalloc that is built in under the prefix je_pool_, and 2 MiB through malloc.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *je_pool_mallocx(size_t bytes, int flags);

void *volatile columns[49];

__attribute__((noinline)) static void load_column(size_t index)
{
	columns[index] = memset(je_pool_mallocx((size_t)1 << 20, 0), 'c', (size_t)1 << 20);
}

int main(void)
{
	for (size_t i = 0; i < 48; i++)
		load_column(i);
	columns[48] = memset(malloc((size_t)2 << 20), 'm', (size_t)2 << 20);
	puts("ready 1");
	fflush(stdout);
	return getchar() != EOF;
}

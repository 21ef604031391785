/* Calls every function of the malloc family, on several threads, and says what it asked for. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>

#include "tally.h"

#define THREADS 4
#define ROUNDS 500
#define BIG_BYTES (50 << 20)
#define UNUSUAL_ERRNO 77

static uint64_t total, count, leaked, misaligned;
static void *mailbox; /* Takes blocks from one thread to another. */

static void *got(void *block, size_t size, size_t alignment)
{
	REQUIRE(use(block) && malloc_usable_size(block) >= size);
	__atomic_fetch_add(&misaligned, (uintptr_t)block % alignment != 0, __ATOMIC_RELAXED);
	__atomic_fetch_add(&total, size, __ATOMIC_RELAXED);
	__atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
	return block;
}

static void pass_on(void *block)
{
	free(__atomic_exchange_n(&mailbox, block, __ATOMIC_ACQ_REL));
}

static FRAME void resize(size_t size)
{
	char *block = got(realloc(use(NULL), size), size, 8);

	block = got(realloc(block, size * 40), size * 40, 8);
	block = got(reallocarray(block, size, 3), size * 3, 8);
	pass_on(block);
}

static FRAME void align(size_t size)
{
	void *block = NULL;

	pass_on(got(memalign(64, size), size, 64));
	pass_on(got(aligned_alloc(128, size * 128), size * 128, 128));
	REQUIRE(posix_memalign(&block, 256, size) == 0);
	pass_on(got(block, size, 256));
	pass_on(got(valloc(size), size, (size_t)getpagesize()));
}

static FRAME void *counted(void *seed)
{
	uint64_t state = (uintptr_t)seed;

	for (int i = 0; i < ROUNDS; i++) {
		size_t size = 8 + next_random(&state) % 500;

		pass_on(got(malloc(size), size, 8));
		pass_on(got(calloc(size, 3), size * 3, 8));
		pass_on(got(strdup(use("eleven bytes")), sizeof("eleven bytes"), 1));
		resize(size);
		align(size);
	}
	got(malloc(opaque(1000)), 1000, 8);
	__atomic_fetch_add(&leaked, 1000, __ATOMIC_RELAXED);
	return NULL;
}

static FRAME void big(void)
{
	free(use(memset(use(malloc(opaque(BIG_BYTES))), 1, BIG_BYTES)));
}

static FRAME void keeps_errno(void)
{
	free(use(malloc(opaque(8))));
	errno = UNUSUAL_ERRNO;
	free(use(malloc(opaque(8))));
	REQUIRE(errno == UNUSUAL_ERRNO);
}

static FRAME __attribute__((constructor(101))) void before_main(void)
{
	use(malloc(opaque(4321)));
}

static FRAME __attribute__((destructor)) void after_main(void)
{
	use(malloc(opaque(1234)));
}

int main(void)
{
	pthread_t threads[THREADS];

	keeps_errno();
	for (char i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&threads[(int)i], NULL, counted, (char *)threads + i) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	pass_on(NULL);
	big();
	say("total", total);
	say("count", count);
	say("leaked", leaked);
	say("misaligned", misaligned);
	say("big", BIG_BYTES);
	return 0;
}

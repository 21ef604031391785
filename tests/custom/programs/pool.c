/* Allocators of many shapes. The argument picks what to do with them. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ledger.h"

#define HEADER 16
#define SLOTS 500
#define THREADS 4
#define REFUSED 999

volatile long calls;
static void *volatile seen;
static jmp_buf escape;

KEPT void *pool_get(long size)
{
	calls++;
	return size > 1L << 40 ? NULL : malloc((size_t)size);
}

KEPT void pool_put(void *block)
{
	calls++;
	free(block);
}

/* As a release, it does no harm twice. */
KEPT void pool_forget(void *block)
{
	seen = block;
}

KEPT void pool_forget_deep(void *block, int depth)
{
	void (*volatile self)(void *, int) = pool_forget_deep;

	if (depth)
		self(block, depth - 1);
	seen = block;
}

KEPT void *pool_resize(void *block, long size)
{
	if (size == REFUSED)
		longjmp(escape, 1);

	void *moved = size ? pool_get(size) : NULL;

	if (block && (moved || !size))
		pool_put(block);
	return moved;
}

KEPT void *pool_get_array(int count, int each)
{
	return pool_get((long)count * each);
}

KEPT void *pool_get_tagged(long size)
{
	return (char *)pool_get(size + HEADER) + HEADER;
}

KEPT void pool_put_tagged(void *block)
{
	pool_put((char *)block - HEADER);
}

KEPT void *pool_get_deep(long size, int depth)
{
	void *(*volatile self)(long, int) = pool_get_deep;

	seen = depth ? self(size, depth - 1) : pool_get(size);
	return seen;
}

/* Like a collector, it runs the program's code, which frees and allocates. */
KEPT void *pool_get_collecting(long size, void (*finalize)(void))
{
	finalize();
	seen = malloc((size_t)size);
	return seen;
}

/* Like a factory, it allocates more after the block that it will return. */
KEPT void *pool_get_constructed(long size, void (*construct)(void))
{
	void *block = pool_get(size);

	construct();
	return block;
}

static void *counted(void *block, long size)
{
	REQUIRE(block);
	ledger_add(size);
	return seen = block;
}

static void put(void *block, long size)
{
	pool_put(block);
	ledger.live -= size;
}

KEPT void churn(long rounds)
{
	static void *blocks[SLOTS];
	static long sizes[SLOTS];
	unsigned seed = 1;

	while (rounds--) {
		int at = rand_r(&seed) % SLOTS;

		put(blocks[at], sizes[at]);
		sizes[at] = 1 + rand_r(&seed) % 2000;
		blocks[at] = counted(pool_get(sizes[at]), sizes[at]);
	}
}

KEPT void leak(void)
{
	counted(pool_get(12345), 12345);
	calls++;
}

static void plain(void)
{
	churn(20000);
	leak();
}

static void *garbage;

static void finalize(void)
{
	put(garbage, 70);
	counted(pool_get(30), 30);
}

static void construct(void)
{
	counted(pool_get(11), 11);
	counted(pool_get(13), 13);
}

static void nested(void)
{
	for (int i = 1; i <= 2000; i++) {
		void *tagged = counted(pool_get_tagged(i), i);

		put(counted(pool_get_array(i, 3), 3L * i), 3L * i);
		counted(pool_get_deep(i, i % 5), i);
		garbage = counted(pool_get(70), 70);
		counted(pool_get_collecting(500, finalize), 500);
		counted(pool_get_constructed(200, construct), 200);
		pool_put_tagged(tagged);
		ledger.live -= i;
	}
}

static void resize(void)
{
	static void *block;
	static long size;

	for (long next = 10; next < 100000; size = next, next *= 3) {
		ledger.live -= size;
		block = counted(pool_resize(block, next), next);
	}
	if (!setjmp(escape))
		pool_resize(block, REFUSED);
	REQUIRE(!pool_resize(block, 1L << 50));
	counted(pool_get(5), 5);
	REQUIRE(!pool_resize(block, 0));
	ledger.live -= size;
}

static void faults(void)
{
	void (*volatile release)(void *) = pool_put;
	void *stranger = malloc(1);

	REQUIRE(!pool_get(1L << 50));
	release(stranger);
	stranger = pool_get(8);
	pool_forget(stranger);
	pool_forget(stranger);
	calls++;
}

/* From its second call on, a free of the same caller is logged in brief. */
static void recursive_frees(void)
{
	for (int i = 0; i < SLOTS; i++)
		pool_forget_deep(pool_get(8), 2);
}

static pthread_barrier_t barrier;
static void *handed[THREADS][SLOTS];

/* Each thread frees what its neighbour allocated, and all meet at the peak. */
static void *worker(void *argument)
{
	intptr_t self = (intptr_t)argument;

	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < SLOTS; i++)
			handed[self][i] = pool_get_array(i + 1, 2);
		pthread_barrier_wait(&barrier);
		for (int i = 0; i < SLOTS; i++)
			pool_put(handed[(self + 1) % THREADS][i]);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void threads(void)
{
	pthread_t ids[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (intptr_t i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&ids[i], NULL, worker, (void *)i) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);
	for (int round = 0; round < 20; round++, ledger.live = 0)
		for (int i = 0; i < THREADS * SLOTS; i++)
			ledger_add(2L * (i % SLOTS + 1));
}

static void forks(void)
{
	void *inherited = counted(pool_get(1000), 1000);
	int status = 0;

	if (fork() == 0) {
		pool_put(inherited);
		_exit(!pool_get(77));
	}
	REQUIRE(wait(&status) > 0 && status == 0);
	ledger_add(77);
}

/* It is loaded twice, so that it is patched twice. */
static void plugin(void)
{
	for (int round = 1; round <= 2; round++) {
		void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);

		REQUIRE(library);
		ledger_add(*(long *)dlsym(library, "plugin_start_bytes"));
		counted(((void *(*)(long))dlsym(library, "plugin_work"))(round), round);
		dlclose(library);
	}
}

/* Works only when told to, and echoes each line when done. */
static void serve(void)
{
	char line[32];

	for (puts("ready"); fflush(stdout) == 0 && fgets(line, sizeof(line), stdin); puts("done")) {
		memset(&ledger, 0, sizeof(ledger));
		for (long size = strtol(line, NULL, 10); size > 0; size--)
			put(counted(pool_get(size), size), size);
		leak();
	}
}

static void *spin(void *stop)
{
	for (long size = 1; !*(volatile int *)stop; size = size % 200 + 1) {
		long *block = pool_get_array((int)size, sizeof(long));

		block[size - 1] = size;
		REQUIRE(((long *)pool_resize(block, 0)) == NULL);
	}
	return NULL;
}

/* Allocates on several threads until its input ends. */
static void busy(void)
{
	static int stop;
	pthread_t ids[2];

	for (int i = 0; i < 2; i++)
		REQUIRE(pthread_create(&ids[i], NULL, spin, &stop) == 0);
	puts("ready");
	fflush(stdout);
	(void)getchar();
	__atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
	for (int i = 0; i < 2; i++)
		pthread_join(ids[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "plain", plain },     { "nested", nested },
		      { "resize", resize },   { "faults", faults },
		      { "threads", threads }, { "forks", forks },
		      { "plugin", plugin },   { "serve", serve },
		      { "busy", busy },       { "recursive-frees", recursive_frees } };

	for (size_t i = 0; i < sizeof(modes) / sizeof(modes[0]); i++)
		if (argc == 2 && strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	ledger_print();
	return 0;
}

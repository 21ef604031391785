/* Uses a real allocator library, which it loads itself so that the build does not need it. */
#include <dlfcn.h>
#include <string.h>

#include "ledger.h"

#define SKIP 77
#define CALL(type, name) ((type)dlsym(library, name))

static void *library;

static void load(const char *name)
{
	library = dlopen(name, RTLD_NOW);
	if (!library) {
		fprintf(stderr, "%s is not installed\n", name);
		exit(SKIP);
	}
}

static void *new_pool(void *parent)
{
	void *pool = NULL;

	CALL(int (*)(void **, void *, void *, void *), "apr_pool_create_ex")
	(&pool, parent, NULL, NULL);
	return pool;
}

KEPT void use_pool(void *pool, long size)
{
	REQUIRE(CALL(void *(*)(void *, long), "apr_palloc")(pool, size));
	REQUIRE(CALL(void *(*)(void *, long), "apr_pcalloc")(pool, size + 1));
	REQUIRE(CALL(void *(*)(void *, const char *), "apr_pstrdup")(pool, "seven.."));
	ledger_add(size);
	ledger_add(size + 1);
	ledger_add(sizeof("seven.."));
}

static void apr(void)
{
	load("libapr-1.so.0");
	CALL(int (*)(void), "apr_initialize")();

	void *root = new_pool(NULL);
	void *request = new_pool(root);

	use_pool(root, 1000);
	for (long round = 1, kept = ledger.live; round <= 100; round++, ledger.live = kept) {
		void *child = new_pool(request);

		use_pool(request, round);
		use_pool(child, 300 * round);
		use_pool(new_pool(child), 7);
		CALL(void (*)(void *), round % 2 ? "apr_pool_clear" : "apr_pool_destroy")(request);
		request = round % 2 ? request : new_pool(root);
	}
}

KEPT void use_collector(long size)
{
	void *block = CALL(void *(*)(long), "GC_malloc")(size);

	REQUIRE(CALL(void *(*)(long), "GC_malloc_atomic")(size + 1));
	REQUIRE(CALL(void *(*)(void *, long), "GC_realloc")(block, 3 * size));
	ledger_add(size);
	ledger_add(size + 1);
	ledger_add(3 * size);
}

static void collector(void)
{
	load("libgc.so.1");
	CALL(void (*)(void), "GC_init")();
	for (long size = 1; size <= 5000; size++)
		use_collector(size);
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "apr") == 0)
		apr();
	else
		collector();
	ledger_print();
	return 0;
}

/*
 * busy_forks THREADS: they allocate and free while main forks 100 children, one at a time. Every
 * other child executes a program. It gives up after 3 s, and prints how many it made, how many
 * blocks the threads replaced meanwhile, and in what time.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "now.h"

enum {
	MAX_THREADS = 64,
	CHILDREN = 100,
	PATIENCE_SECONDS = 3,
	KEPT_BLOCKS = 64,
	LARGEST_BYTES = 3000,
	CALLS_PER_NAP = 300,
	NAP_US = 300,
	CHILD_BYTES = 7777
};

static atomic_bool finished;
static atomic_long all_pairs;
static void *volatile child_block;

static void *churn(void *seed)
{
	void *volatile kept[KEPT_BLOCKS] = { 0 };
	unsigned state = *(unsigned *)seed;
	long pairs = 0;

	for (; !finished; pairs++) {
		int slot = rand_r(&state) % KEPT_BLOCKS;

		free(kept[slot]);
		kept[slot] = malloc((size_t)(1 + rand_r(&state) % LARGEST_BYTES));
		if (rand_r(&state) % CALLS_PER_NAP == 0)
			usleep(NAP_US);
	}
	all_pairs += pairs;
	return NULL;
}

__attribute__((noinline)) static void allocate_in_child(void)
{
	child_block = malloc(CHILD_BYTES);
}

static void run_child(int executes)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child == 0) {
		allocate_in_child();
		if (executes)
			execl("/bin/true", "true", NULL);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	static unsigned seeds[MAX_THREADS];
	pthread_t threads[MAX_THREADS];
	int count = argc == 2 ? atoi(argv[1]) : 0, made = 0;
	const long start_ns = now_ns(), deadline_ns = start_ns + PATIENCE_SECONDS * NS_PER_SECOND;

	if (count < 1 || count > MAX_THREADS)
		errx(2, "usage: busy_forks THREADS<=%d", MAX_THREADS);
	for (int i = 0; i < count; i++) {
		seeds[i] = (unsigned)i;
		if (pthread_create(&threads[i], NULL, churn, &seeds[i]))
			errx(1, "cannot start thread %d", i);
	}
	while (made < CHILDREN && (!made || now_ns() < deadline_ns))
		run_child(made++ % 2);
	finished = 1;
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("children %d\npairs %ld\nns %ld\n", made, all_pairs, now_ns() - start_ns);
	return 0;
}

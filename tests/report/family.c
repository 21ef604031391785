/* A parent, a thread and a forked child, with many sites of known sizes. It prints its ids. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define KIB ((size_t)1 << 10)
#define CHURN_ROUNDS 500
#define CHILD_STATUS 3
#define SETUP_FAILED 99

static void *volatile last;

KEPT static void hold(size_t bytes)
{
	last = malloc(bytes);
	if (!last)
		exit(SETUP_FAILED);
	memset(last, 1, bytes);
}

/* Each makes its own site, both of leaks and of temporary blocks. */
#define KEEPER(name, kib)                                                                          \
	KEPT static void name(void)                                                                \
	{                                                                                          \
		for (int i = 0; i < CHURN_ROUNDS; i++) {                                           \
			last = malloc(kib);                                                        \
			free(last);                                                                \
		}                                                                                  \
		hold((kib)*KIB);                                                                   \
	}

KEEPER(first, 2000)
KEEPER(second, 1000)
KEEPER(third, 900)
KEEPER(fourth, 800)
KEEPER(fifth, 700)
KEEPER(sixth, 600)
KEEPER(seventh, 500)

static void *in_thread(void *unused)
{
	printf("thread %d\n", gettid());
	hold(77 * KIB);
	return unused;
}

KEPT static void in_child(void)
{
	hold(44 * KIB);
	_exit(CHILD_STATUS);
}

KEPT static void keep_all(void)
{
	first();
	second();
	third();
	fourth();
	fifth();
	sixth();
	seventh();
}

/* With an argument, it has no child. */
int main(int argc, char **argv)
{
	pthread_t thread;

	(void)argv;
	keep_all();
	if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
		return SETUP_FAILED;
	if (argc > 1)
		return 0;

	pid_t child = fork();

	if (!child)
		in_child();
	if (child < 0 || waitpid(child, NULL, 0) != child)
		return SETUP_FAILED;
	printf("parent %d\nchild %d\n", getpid(), child);
	return 0;
}

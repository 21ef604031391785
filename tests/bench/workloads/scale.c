/* scale KIND COUNT [wait]: holds COUNT of one kind of thing at once. */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP_FRAME() __asm__ volatile("")
#define OWN_FRAME __attribute__((noinline))

enum {
	BLOCK_BYTES = 24,
	PATH_BITS = 17,
	THREAD_STACK_BYTES = 256 << 10
};
static const size_t GIB = 1 << 30, MAPPING_BYTES = 64 << 10;

static void *volatile last_block;
static pthread_barrier_t all_started;

static char *map(size_t len_bytes, int protection)
{
	char *base = mmap(NULL, len_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
			  -1, 0);

	if (base == MAP_FAILED)
		err(1, "mmap");
	return base;
}

OWN_FRAME static void hold_mapping(void)
{
	*map(MAPPING_BYTES, PROT_READ | PROT_WRITE) = 1;
}

/* Neighbours differ in protection, so that the kernel cannot merge them. */
static void mappings(long count)
{
	for (long i = 0; i < count; i += 2) {
		hold_mapping();
		map(MAPPING_BYTES, PROT_READ);
	}
}

static void processes(long count)
{
	int ready[2], release[2];
	char byte = 0;

	if (pipe(ready) || pipe(release))
		err(1, "pipe");
	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		if (child == 0) {
			close(release[1]);
			hold_mapping();
			_exit(write(ready[1], &byte, 1) != 1 || read(release[0], &byte, 1) != 0);
		}
		if (child < 0 || read(ready[0], &byte, 1) != 1)
			err(1, "fork");
	}
	close(release[1]);
	while (wait(NULL) > 0)
		;
}

static void *thread_main(void *unused)
{
	hold_mapping();
	pthread_barrier_wait(&all_started);
	return unused;
}

static void threads(long count)
{
	pthread_t *all = calloc(count, sizeof(*all));
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_barrier_init(&all_started, NULL, count);
	for (long i = 0; i < count; i++)
		if (!all || pthread_create(&all[i], &attributes, thread_main, NULL))
			errx(1, "cannot start thread %ld", i);
	for (long i = 0; i < count; i++)
		pthread_join(all[i], NULL);
}

/* Touches each GiB once, so that the page tables cannot be skipped as empty. */
OWN_FRAME static void hold_reservation(long gibs)
{
	char *base = map(gibs * GIB, PROT_READ | PROT_WRITE);

	madvise(base, gibs * GIB, MADV_NOHUGEPAGE);
	for (long i = 0; i < gibs; i++)
		base[i * GIB] = 1;
}

OWN_FRAME static void hold_block(void)
{
	last_block = malloc(BLOCK_BYTES);
}

static void blocks(long count)
{
	for (long i = 0; i < count; i++)
		hold_block();
}

/* Each bit of the path picks one of two frames, so each path is a stack of its own. */
static void follow(long path, int bits);

OWN_FRAME static void turn_left(long path, int bits)
{
	follow(path / 2, bits - 1);
	KEEP_FRAME();
}

OWN_FRAME static void turn_right(long path, int bits)
{
	follow((path - 1) / 2, bits - 1);
	KEEP_FRAME();
}

static void follow(long path, int bits)
{
	if (!bits)
		hold_block();
	else
		(path % 2 ? turn_right : turn_left)(path, bits);
}

static void stacks(long count)
{
	for (long path = 0; path < count; path++)
		follow(path, PATH_BITS);
}

static void leave(int number)
{
	_exit(number != SIGTERM);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*hold)(long count);
	} kinds[] = { { "mappings", mappings }, { "processes", processes },
		      { "threads", threads },   { "reservation", hold_reservation },
		      { "blocks", blocks },     { "stacks", stacks } };

	for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		kinds[i].hold(atol(argv[2]));
		if (argc > 3 && signal(SIGTERM, leave) != SIG_ERR)
			pause();
		return 0;
	}
	errx(2, "usage: scale mappings|processes|threads|reservation|blocks|stacks COUNT [wait]");
}

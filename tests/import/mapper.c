/* Maps known amounts from known functions. With an argument, so do a thread and two children. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define STEP __attribute__((noinline))

static char *checked(void *block)
{
	if (block == MAP_FAILED)
		exit(99);
	return block;
}

#define MAP(bytes)                                                                                 \
	checked(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))

static STEP void keep(void)
{
	MAP(3 * MIB);
}

static STEP void punch(void)
{
	munmap(MAP(8 * MIB) + MIB, 2 * MIB);
}

static STEP void protect(void)
{
	mprotect(MAP(4 * MIB), MIB, PROT_READ);
}

static STEP void move(char *block)
{
	checked(mremap(block, MIB, 5 * MIB, MREMAP_MAYMOVE));
}

static STEP void extend(void)
{
	checked(sbrk((intptr_t)(2 * MIB)));
}

static STEP void spike(void)
{
	munmap(MAP(64 * MIB), 64 * MIB);
}

static STEP void *in_thread(void *unused)
{
	MAP(7 * MIB);
	return unused;
}

static STEP void in_child(void)
{
	MAP(9 * MIB);
}

static void spread(char *self)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
		exit(99);
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	wait(NULL);
	if (fork() == 0) {
		execl(self, self, (char *)NULL);
		_exit(99);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	keep();
	punch();
	protect();
	move(MAP(MIB));
	extend();
	spike();
	if (argc > 1)
		spread(argv[0]);
	fputs("no line end", stderr);
	keep();
	return 0;
}

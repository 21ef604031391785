/*
 * service FILES: holds so many memory files, and has three workers with titles and memory of their
 * own; the last has three threads. Its names are out to do harm. It ends when stdin does.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define FILE_BYTES (16 * MIB)
#define WORKERS 3
#define FILE_NAME "<img src=x onerror=window.harmed=1>\033[2J\t"
#define TITLE "service: worker </script>\033[2J of the queue that has a long name, shard %d"

static void require(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(99);
	}
}

static int leave[2]; /* Closed when the workers are to end. */

static void await_end(int fd)
{
	char byte = 0;

	while (read(fd, &byte, 1) > 0)
		continue;
}

static void *idle(void *unused)
{
	await_end(leave[0]);
	return unused;
}

static __attribute__((noinline)) void make_frame(void)
{
	int fd = memfd_create(FILE_NAME, 0);

	require(fd >= 0 && ftruncate(fd, FILE_BYTES) == 0, "memfd");

	char *frame = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	require(frame != MAP_FAILED, "mmap");
	memset(frame, 1, FILE_BYTES);
	munmap(frame, FILE_BYTES);
}

static size_t worker_bytes(int number)
{
	return (size_t)(5 + number) * MIB;
}

/* The title takes the place of the arguments and the environment, as a server's does. */
static void set_title(char **argv, int number)
{
	char *end = argv[0] + strlen(argv[0]);

	for (char **word = argv + 1; *word; word++)
		end = *word + strlen(*word);
	for (char **word = environ; *word; word++)
		end = *word + strlen(*word);
	memset(argv[0], 0, (size_t)(end - argv[0]));
	snprintf(argv[0], (size_t)(end - argv[0]), TITLE, number);
}

static _Noreturn void work(int number, int ready)
{
	char *own = mmap(NULL, worker_bytes(number), PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t thread;

	require(own != MAP_FAILED, "mmap");
	madvise(own, worker_bytes(number), MADV_NOHUGEPAGE);
	memset(own, 1, worker_bytes(number));
	for (int i = 1; number == WORKERS && i < WORKERS; i++)
		require(pthread_create(&thread, NULL, idle, NULL) == 0, "pthread_create");
	require(write(ready, "", 1) == 1, "write");
	idle(NULL);
	_exit(0);
}

int main(int argc, char **argv)
{
	int files = argc > 1 ? (int)strtol(argv[1], NULL, 0) : 0;
	int ready[2];
	char byte = 0;

	require(pipe(ready) == 0 && pipe(leave) == 0, "pipe");
	for (int number = 1; number <= WORKERS; number++) {
		pid_t worker = fork();

		if (!worker) {
			close(leave[1]);
			set_title(argv, number);
			work(number, ready[1]);
		}
		require(worker > 0 && read(ready[0], &byte, 1) == 1, "a worker");
		printf("worker%d %d\nbytes%d %zu\n", number, (int)worker, number,
		       worker_bytes(number));
	}
	for (int i = 0; i < files; i++)
		make_frame();
	printf("file_bytes %zu\nready 1\n", (size_t)files * FILE_BYTES);
	fflush(stdout);
	await_end(STDIN_FILENO);
	close(leave[1]);
	while (wait(NULL) > 0)
		continue;
	return 0;
}

/*
 * Leaks on command. It connects to the socket that its argument names, reads lines of a word and
 * a number, and answers each with a line when the work is done.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define MIB (1 << 20)
#define SMALL_BYTES 48
#define LINE_BYTES 100
#define BUSY_REST_US 200
#define HARD_ERROR 99

static void *volatile kept;
static volatile int turns;
static volatile sig_atomic_t interrupts;

static inline __attribute__((always_inline)) void leak(long mebibytes)
{
	for (long i = 0; i < mebibytes; i++) {
		char *block = malloc(MIB);

		if (!block)
			abort();
		kept = block;
#pragma GCC unroll 1 /* Each copy of the store would be a site of its own. */
		for (size_t at = 0; at < MIB; at += SMALL_BYTES)
			((volatile char *)block)[at] = 1;
	}
}

static APART void fill_cache(long mebibytes)
{
	leak(mebibytes);
	turns += 1;
}

static APART void keep_sessions(long mebibytes)
{
	leak(mebibytes);
	turns += 2;
}

static APART void format_reply(long count)
{
	for (long i = 0; i < count; i++) {
		kept = malloc(SMALL_BYTES);
		free(kept);
	}
}

static pthread_barrier_t worked;

static void *run_worker(void *mebibytes)
{
	pthread_setname_np(pthread_self(), "session-worker");
	keep_sessions((long)mebibytes);
	pthread_barrier_wait(&worked);
	for (;;)
		pause();
	return NULL;
}

static void start_worker(long mebibytes)
{
	pthread_t thread;

	pthread_barrier_init(&worked, NULL, 2);
	if (pthread_create(&thread, NULL, run_worker, (void *)mebibytes) != 0)
		exit(HARD_ERROR);
	pthread_barrier_wait(&worked);
}

static void *churn(void *unused)
{
	for (;;) {
		char *block = malloc(MIB + (size_t)(turns++ & 0xfff) * 1024);

		kept = block;
		free(block);
		usleep(BUSY_REST_US);
	}
	return unused;
}

static void start_churning(long threads)
{
	pthread_t thread;

	while (threads--)
		if (pthread_create(&thread, NULL, churn, NULL) != 0)
			exit(HARD_ERROR);
}

/* The bits of `path` choose between two calls at each level, so each path is a stack. */
static APART void descend(long path, long left)
{
	if (!left) {
		kept = malloc(SMALL_BYTES + (size_t)turns % SMALL_BYTES);
		turns += 1;
	} else if (path & 1) {
		descend(path >> 1, left >> 1);
		turns += 2;
	} else {
		turns += 3;
		descend(path / 2, left / 2);
		__asm__ volatile("");
	}
}

static void make_stacks(long count)
{
	for (long path = 0; path < count; path++)
		descend(path, count);
}

APART void *take_from_pool(size_t len_bytes);

void *take_from_pool(size_t len_bytes)
{
	static char pool[MIB];
	static size_t used_bytes;

	used_bytes += len_bytes;
	return used_bytes <= sizeof(pool) ? pool + used_bytes - len_bytes : NULL;
}

static APART void use_pool(long len_bytes)
{
	kept = take_from_pool((size_t)len_bytes);
}

static APART void ask_too_much(long shift)
{
	kept = malloc((size_t)1 << shift);
}

static void print_lines(long count)
{
	for (long i = 0; i < count; i++)
		fprintf(i % 2 ? stderr : stdout, "output line %ld\n", i);
}

static void echo_lines(long count)
{
	char line[LINE_BYTES];

	while (count-- && fgets(line, sizeof(line), stdin))
		printf("read: %s", line);
}

static void count_interrupt(int number)
{
	(void)number;
	interrupts++;
}

static void catch_signal(long number)
{
	signal((int)number, count_interrupt);
}

static void leave(long status)
{
	exit((int)status);
}

static APART void serve(const char *line)
{
	static const struct {
		const char *word;
		void (*act)(long);
	} commands[] = { { "cache", fill_cache },   { "sessions", start_worker },
			 { "reply", format_reply }, { "churn", start_churning },
			 { "stacks", make_stacks }, { "fail", ask_too_much },
			 { "print", print_lines },  { "echo", echo_lines },
			 { "catch", catch_signal }, { "exit", leave },
			 { "pool", use_pool } };

	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++)
		if (!strncmp(line, commands[i].word, strlen(commands[i].word)))
			commands[i].act(strtol(line + strlen(commands[i].word), NULL, 10));
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	char line[LINE_BYTES] = "";

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argc > 1 ? argv[1] : "");
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
		perror("connect");
		return HARD_ERROR;
	}
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

	FILE *commands = fdopen(fd, "r");

	do {
		serve(line);
		dprintf(fd, "%d %d %d\n", (int)getpid(), (int)interrupts, isatty(STDOUT_FILENO));
	} while (fgets(line, sizeof(line), commands));
	return 0;
}

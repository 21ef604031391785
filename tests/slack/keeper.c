/*
 * keeper SCENE [trim|apart]: frees most of what it allocates, says its anonymous memory, and waits.
 * With WAIT set it first waits for a line; `queue` then has its messages already.
 */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIB ((size_t)1 << 20)
#define APART __attribute__((noinline))

static void *scratch[200000];
void *volatile receipts[COUNT(scratch)];
static size_t receipt_count;
static const char *remedy = "";
static sem_t done;

static void say(const char *name)
{
	static char text[4096];
	int fd = open("/proc/self/smaps_rollup", O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) <= 0)
		exit(99);
	close(fd);
	printf("%s %ld\n", name,
	       strtol(strstr(text, "Anonymous:") + strlen("Anonymous:"), NULL, 10) * 1024);
	fflush(stdout);
}

static void wait_for_line(void)
{
	char line[8];

	if (read(STDIN_FILENO, line, sizeof(line)) < 0)
		exit(99);
}

static void start(void)
{
	if (getenv("WAIT")) {
		say("waiting");
		wait_for_line();
	}
}

APART static void *take_message(size_t bytes)
{
	return memset(malloc(bytes), 'm', bytes);
}

APART static void keep_receipt(size_t bytes)
{
	receipts[receipt_count++] = memset(malloc(bytes), 0, bytes);
}

static void drain(size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(scratch[i]);
	if (!strcmp(remedy, "trim"))
		malloc_trim(0);
}

static void queue(void)
{
	for (size_t i = 0; i < 24000; i++)
		scratch[i] = take_message(2000);
	start();
	keep_receipt(50000);
	drain(24000);
}

static void request(void)
{
	for (size_t i = 0; i < 4000; i++) {
		scratch[i] = take_message(3000);
		if (i % 200 == 199)
			keep_receipt(80);
	}
	drain(4000);
}

/* Freeing a mapped block raises the size up to which malloc keeps the end of an arena. */
static void large_buffers(void)
{
	free(take_message(12 * MIB));
	free(take_message(12 * MIB));
	drain(0);
}

static void *run_and_stay(void *job)
{
	(*(void (**)(void))job)();
	sem_post(&done);
	for (;;)
		pause();
	return NULL;
}

static void take_turns(void (*job)(void))
{
	pthread_t thread;

	start();
	for (int i = 0; i < 5; i++) {
		if (pthread_create(&thread, NULL, run_and_stay, (void *)&job))
			exit(99);
		sem_wait(&done);
	}
}

static void turns(void)
{
	take_turns(request);
}

static void tops(void)
{
	take_turns(large_buffers);
}

static void holes(void)
{
	bool is_apart = !strcmp(remedy, "apart");

	for (size_t i = 0; is_apart && i < 30000; i++)
		keep_receipt(40);
	for (size_t i = 0; i < 30000; i++) {
		scratch[i] = take_message(1500);
		if (!is_apart)
			keep_receipt(40);
	}
	drain(30000);
}

static void full(void)
{
	for (size_t i = 0; i < COUNT(scratch); i++)
		scratch[i] = take_message(200);
}

/* It frees everything as it exits. */
static void tidy(void)
{
	full();
	keep_receipt(200);
	drain(COUNT(scratch));
	exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "queue", queue }, { "turns", turns }, { "tops", tops },
		       { "holes", holes }, { "full", full },   { "tidy", tidy } };
	static char buffer[BUFSIZ];

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	sem_init(&done, 0, 0);
	remedy = argc > 2 ? argv[2] : "";
	for (size_t i = 0; argc > 1 && i < COUNT(scenes); i++)
		if (!strcmp(argv[1], scenes[i].name))
			scenes[i].play();
	say("anonymous");
	wait_for_line();
	return 0;
}

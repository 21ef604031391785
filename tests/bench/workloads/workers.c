/*
 * workers COUNT SHARED_MIB OWN_MIB: a master that loads data, and workers that each add their own.
 * They are idle until a byte comes on stdin, and then serve until it is closed.
 */
#include <err.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	REQUEST_BYTES = 64 << 10,
	REQUEST_PERIOD_MS = 20
};

static void *volatile kept;

static void fill(size_t len_bytes)
{
	kept = malloc(len_bytes);
	if (!kept)
		err(1, "malloc");
	memset(kept, 1, len_bytes);
}

/* Each request is mapped, faulted in and unmapped, and is held during every other period. */
static void serve(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	poll(&input, 1, -1);
	input.events = 0;
	mallopt(M_MMAP_THRESHOLD, REQUEST_BYTES);
	mallopt(M_TOP_PAD, 0);
	while (poll(&input, 1, REQUEST_PERIOD_MS) == 0) {
		fill(REQUEST_BYTES);
		poll(&input, 1, REQUEST_PERIOD_MS);
		free(kept);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: workers COUNT SHARED_MIB OWN_MIB");
	fill(strtoul(argv[2], NULL, 10) << 20);
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		if (fork() != 0)
			continue;
		fill(strtoul(argv[3], NULL, 10) << 20);
		puts("ready");
		fflush(stdout);
		serve();
		return 0;
	}
	while (wait(NULL) > 0)
		;
	return 0;
}

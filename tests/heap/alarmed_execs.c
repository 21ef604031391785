/* Executes itself again and again, and each time an ignored SIGALRM comes a little later. */
#include <signal.h>
#include <sys/time.h>

#include "tally.h"

enum {
	FIRST_US = 50,
	LAST_US = 10000,
	STEP_DIVISOR = 20,
	BLOCK_BYTES = 300
};

static FRAME void counted(void)
{
	free(use(malloc(opaque(BLOCK_BYTES))));
}

int main(int argc, char **argv)
{
	const long delay_us = argc > 1 ? atol(argv[1]) : FIRST_US;
	const long count = argc > 2 ? atol(argv[2]) + 1 : 1;
	char next[2][32];

	counted();
	if (delay_us > LAST_US) {
		say("count", (uint64_t)count);
		say("total", (uint64_t)count * BLOCK_BYTES);
		return 0;
	}
	snprintf(next[0], sizeof(next[0]), "%ld", delay_us + delay_us / STEP_DIVISOR);
	snprintf(next[1], sizeof(next[1]), "%ld", count);
	signal(SIGALRM, SIG_IGN);
	REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = delay_us }, NULL));
	return execl(argv[0], argv[0], next[0], next[1], NULL);
}

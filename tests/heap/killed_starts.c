/* killed_starts PROGRAM: starts it again and again, and kills it a little later each time. */
#include <signal.h>
#include <sys/wait.h>

#include "tally.h"

enum {
	LAST_US = 3000,
	STEP_US = 15
};

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	for (useconds_t delay_us = 0; delay_us < LAST_US; delay_us += STEP_US) {
		const pid_t child = fork();

		REQUIRE(child >= 0);
		if (!child)
			_exit(execv(argv[1], argv + 1));
		usleep(delay_us);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	return 0;
}

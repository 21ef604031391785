/*
 * starts fork|exec|limited: starts children one at a time, and prints the median of the waits that
 * they had before they reached their own code. Each stop is a wait. A limited child has a generous
 * ulimit -d when it executes this program again.
 */
#include <err.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILDREN 20
#define DATA_LIMIT_BYTES (1 << 30)

static int own_waits(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return (int)usage.ru_nvcsw;
}

static void be_child(const char *self, const char *how)
{
	const struct rlimit limit = { DATA_LIMIT_BYTES, DATA_LIMIT_BYTES };

	if (!strcmp(how, "fork"))
		_exit(own_waits());
	if (!strcmp(how, "limited"))
		setrlimit(RLIMIT_DATA, &limit);
	execl(self, self, NULL);
	_exit(UCHAR_MAX);
}

/* An exec that moves to another processor waits for the move. */
static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
}

static int ascending(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv)
{
	int waits[CHILDREN];

	if (argc < 2)
		return own_waits();
	stay_on_this_cpu();
	for (int i = 0; i < CHILDREN; i++) {
		const pid_t child = fork();
		int status = 0;

		if (!child)
			be_child(argv[0], argv[1]);
		if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
			errx(1, "a child failed");
		waits[i] = WEXITSTATUS(status);
	}
	qsort(waits, CHILDREN, sizeof(*waits), ascending);
	printf("waits %d\n", waits[CHILDREN / 2]);
	return 0;
}

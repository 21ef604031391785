/*
 * starts fork|exec|limited: starts children one at a time, and prints the fewest waits that any had
 * before it reached its own code. Each stop is a wait. A limited child has a generous ulimit -d
 * when it executes this program again.
 */
#include <err.h>
#include <limits.h>
#include <stdio.h>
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

int main(int argc, char **argv)
{
	int fewest = UCHAR_MAX;

	if (argc < 2)
		return own_waits();
	for (int i = 0; i < CHILDREN; i++) {
		const pid_t child = fork();
		int status = 0;

		if (!child)
			be_child(argv[0], argv[1]);
		if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
			errx(1, "a child failed");
		if (WEXITSTATUS(status) < fewest)
			fewest = WEXITSTATUS(status);
	}
	printf("waits %d\n", fewest);
	return 0;
}

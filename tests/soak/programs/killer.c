/* killer brk|munmap|exec: kills children at odd moments, while they do that over and over. */
#include <err.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CHILDREN = 150,
	BLOCK_BYTES = 128 << 10,
	SHORTEST_LIFE_US = 2000,
	LIFE_STEP_US = 37
};

static void repeat(const char *self, const char *call)
{
	for (;;) {
		if (strcmp(call, "brk") == 0) {
			sbrk(BLOCK_BYTES);
			sbrk(-BLOCK_BYTES);
		} else if (strcmp(call, "munmap") == 0) {
			munmap(mmap(NULL, BLOCK_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1,
				    0),
			       BLOCK_BYTES);
		} else {
			execl(self, self, call, "as a child", NULL);
			err(1, "exec");
		}
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: killer brk|munmap|exec");
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = argc > 2 ? 0 : fork();

		if (child < 0)
			err(1, "fork");
		if (child == 0)
			repeat(argv[0], argv[1]);
		usleep(SHORTEST_LIFE_US + i * LIFE_STEP_US);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	return 0;
}

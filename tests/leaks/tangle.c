/*
 * Has 64 MiB of blocks that point to each other, which take long to scan, and allocates a little
 * all the time. With an argument there are two such processes. Each says "ready", and executes
 * `cat` at SIGUSR1.
 */
#include <signal.h>
#include <sys/prctl.h>

#include "sites.h"

#define NODES (1 << 20)
#define LINKS 7
#define NAP_US 2000

struct node {
	struct node *links[LINKS];
};

static struct node *nodes[NODES];

static void execute(int signal)
{
	(void)signal;
	execl("/bin/cat", "cat", (char *)NULL);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1 && fork() == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGUSR1, execute);
	for (uint64_t i = 0; i < NODES; i++) {
		nodes[i] = malloc(sizeof(struct node));
		for (uint64_t link = 0; link < LINKS; link++)
			nodes[i]->links[link] = nodes[(i + link) * 2654435761U % NODES % (i + 1)];
	}
	check(write(STDOUT_FILENO, "ready\n", 6) == 6);
	for (;;) {
		USE(malloc(1));
		usleep(NAP_US);
	}
}

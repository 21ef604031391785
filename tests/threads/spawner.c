/* Starts threads in the ways that its arguments name, one step after another. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))
#define STACK_BYTES (2 << 20)
#define DEEP_BYTES (1 << 20)
#define MOST_THREADS 1024

static sem_t started;
static pid_t latest_tid;
static pthread_t joinable[MOST_THREADS];
static int joinable_count;

static void *brief(void *unused)
{
	latest_tid = (pid_t)syscall(SYS_gettid);
	sem_post(&started);
	return unused;
}

static void *idle(void *name)
{
	if (name)
		prctl(PR_SET_NAME, name);
	sem_post(&started);
	for (;;)
		pause();
	return NULL;
}

static NAMED void *parse_deeply(void *unused)
{
	char buffer[DEEP_BYTES];

	memset(buffer, 1, DEEP_BYTES);
	__asm__ volatile("" : : "r"(buffer) : "memory");
	return idle(unused);
}

static inline __attribute__((always_inline)) pthread_t start(void *(*routine)(void *), void *arg,
							     int state)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, state);
	if (pthread_create(&thread, &attributes, routine, arg) != 0)
		exit(99);
	pthread_attr_destroy(&attributes);
	while (sem_wait(&started) != 0)
		;
	while (routine == brief && syscall(SYS_tgkill, getpid(), latest_tid, 0) == 0)
		sched_yield();
	return thread;
}

static NAMED void forget(void)
{
	joinable[joinable_count++ % MOST_THREADS] = start(brief, NULL, PTHREAD_CREATE_JOINABLE);
}

static NAMED void join(void)
{
	pthread_join(start(brief, NULL, PTHREAD_CREATE_JOINABLE), NULL);
}

static NAMED void detach_first(void)
{
	start(brief, NULL, PTHREAD_CREATE_DETACHED);
}

static NAMED void detach_last(void)
{
	pthread_detach(start(brief, NULL, PTHREAD_CREATE_JOINABLE));
}

static NAMED void join_forgotten(void)
{
	pthread_join(joinable[--joinable_count], NULL);
}

static NAMED void pool(void)
{
	start(idle, NULL, PTHREAD_CREATE_JOINABLE);
}

static NAMED void deep_pool(void)
{
	start(parse_deeply, NULL, PTHREAD_CREATE_JOINABLE);
}

static NAMED void serve(void)
{
	static unsigned number;
	char name[16];

	snprintf(name, sizeof(name), "client-%u", number++);
	start(idle, name, PTHREAD_CREATE_DETACHED);
}

/* The child goes on with the steps. */
static void become_child(void)
{
	pid_t child = fork();

	if (!child)
		return;
	waitpid(child, NULL, 0);
	while (joinable_count)
		join_forgotten();
	exit(0);
}

static void die(void)
{
	raise(SIGTERM);
}

static int say_ready(void)
{
	printf("ready %d\n", (int)getpid());
	fflush(stdout);
	return getchar();
}

static const struct {
	const char *name;
	void (*take)(void);
} steps[] = {
	{ "forget", forget },
	{ "join", join },
	{ "detach_first", detach_first },
	{ "detach_last", detach_last },
	{ "join_forgotten", join_forgotten },
	{ "pool", pool },
	{ "deep_pool", deep_pool },
	{ "serve", serve },
	{ "fork", become_child },
	{ "die", die },
};

/* After each step comes how often to take it, or "asked": once for each + on stdin. */
int main(int argc, char **argv)
{
	sem_init(&started, 0, 0);
	for (int at = 1; at + 1 < argc; at += 2) {
		size_t step = 0;

		while (strcmp(steps[step].name, argv[at]) != 0)
			if (++step == sizeof(steps) / sizeof(steps[0]))
				return 99;
		for (long left = strtol(argv[at + 1], NULL, 10);
		     strcmp(argv[at + 1], "asked") ? left > 0 : say_ready() == '+'; left--)
			steps[step].take();
	}
	return 0;
}

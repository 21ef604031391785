/* Programs to attach to. Each says "pid" when it is ready, and ends when its stdin closes. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../launch/workload.h"

static atomic_bool ending;
static atomic_long progress, signals_caught;
static char *reserve;

NAMED static void old_growth(void)
{
	map_touched(16 * MIB);
}

NAMED static void new_growth(void)
{
	map_touched(8 * MIB);
}

NAMED static void *thread_growth(void *unused)
{
	map_touched(4 * MIB);
	return unused;
}

NAMED static void child_growth(char **args)
{
	(void)args;
	map_touched(2 * MIB);
	say("child", getpid());
	pause();
}

NAMED static void quiet_growth(void)
{
	memset(reserve, 1, 32 * MIB);
}

static void start_child(int executes)
{
	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (executes)
		execl("/proc/self/exe", "target", "child", NULL);
	child_growth(NULL);
}

static void obey(int word)
{
	pthread_t thread;

	if (word == 'm')
		new_growth();
	if (word == 'q')
		quiet_growth();
	if (word == 't' && pthread_create(&thread, NULL, thread_growth, NULL) == 0)
		pthread_join(thread, NULL);
	if (word == 'x')
		execl("/proc/self/exe", "target", "grower", NULL);
	if (word == 'f' || word == 'e')
		start_child(word == 'e');
	else if (word == 'p')
		say("progress", progress);
	else if (word == 's')
		say("signals", signals_caught);
	else
		say("VmSize", status_bytes("VmSize:"));
}

static void *serve(void *unused)
{
	say("pid", getpid());
	for (int word = await_word(); word; word = await_word())
		obey(word);
	ending = 1;
	return unused;
}

static void with_workers(int count, void *(*work)(void *))
{
	pthread_t threads[512];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	for (int i = 0; i < count; i++)
		require(pthread_create(&threads[i], &small, work, NULL) == 0, "pthread_create");
	serve(NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	say("done", 1);
}

static void grower(char **args)
{
	(void)args;
	old_growth();
	reserve = map_anonymous(64 * MIB, 0);
	serve(NULL);
}

static void *serve_and_exit(void *first)
{
	pthread_join(*(pthread_t *)first, NULL);
	serve(NULL);
	exit(0);
}

static void headless(char **args)
{
	static pthread_t first;
	pthread_t thread;

	(void)args;
	first = pthread_self();
	pthread_create(&thread, NULL, serve_and_exit, &first);
	pthread_exit(NULL);
}

/* Fills and checks blocks both below and above malloc's threshold for mmap. */
static void *allocate(void *unused)
{
	for (size_t i = 0; !ending; i++, progress++) {
		size_t len = i % 8 ? 100 + i % 4000 : 40 * MIB;
		volatile char *block = malloc(len);

		require(block != NULL, "malloc");
		block[0] = block[len - 1] = (char)i;
		require(getppid() >= 0 && block[0] == (char)i && block[len - 1] == (char)i,
			"contents");
		free((char *)block);
	}
	return unused;
}

static void busy(char **args)
{
	(void)args;
	with_workers(3, allocate);
}

static void *spawn_forever(void *unused)
{
	char *const argv[] = { "/proc/self/exe", "nothing", NULL };

	for (; !ending; progress++) {
		pid_t child = 0;
		int status = -1;

		require(posix_spawn(&child, argv[0], NULL, NULL, argv, environ) == 0,
			"posix_spawn");
		require(waitpid(child, &status, 0) == child && status == 0, "child");
	}
	return unused;
}

static void spawner(char **args)
{
	(void)args;
	with_workers(3, spawn_forever);
}

static void *count_once(void *unused)
{
	progress++;
	return unused;
}

static void *start_threads(void *unused)
{
	while (!ending) {
		pthread_t thread;

		require(pthread_create(&thread, NULL, count_once, NULL) == 0, "pthread_create");
		pthread_join(thread, NULL);
	}
	return unused;
}

static void threader(char **args)
{
	(void)args;
	with_workers(2, start_threads);
}

static void count_signal(int number)
{
	(void)number;
	signals_caught++;
}

/* Real-time signals queue, so every one that is sent must be counted. */
static void counter(char **args)
{
	const struct sigaction action = { .sa_handler = count_signal, .sa_flags = SA_RESTART };

	(void)args;
	sigaction(SIGRTMIN, &action, NULL);
	with_workers(1, allocate);
}

static void *doze(void *unused)
{
	while (!ending)
		usleep(500000);
	return unused;
}

static void crowd(char **args)
{
	(void)args;
	for (int i = 0; i < 10000; i++)
		require(mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0) != MAP_FAILED,
			"mmap");
	with_workers(500, doze);
}

static int hold_parent(void *unused)
{
	say("pid", getppid());
	await_word();
	return unused != NULL;
}

/* Sleeps uninterruptibly, in a vfork, until a word comes. */
static void vforker(char **args)
{
	static char stack[MIB] __attribute__((aligned(16)));

	(void)args;
	require(clone(hold_parent, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) >
			0,
		"clone");
	serve(NULL);
}

static void secretive(char **args)
{
	(void)args;
	prctl(PR_SET_DUMPABLE, 0);
	serve(NULL);
}

static void nothing(char **args)
{
	(void)args;
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "grower", grower },   { "headless", headless }, { "child", child_growth },
		{ "busy", busy },       { "spawner", spawner },   { "threader", threader },
		{ "counter", counter }, { "crowd", crowd },       { "secretive", secretive },
		{ "nothing", nothing }, { "vforker", vforker },   { 0 },
	};

	/* Yama would let only a parent attach. */
	if (argc < 3)
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return run_scenario(scenarios, argv);
}

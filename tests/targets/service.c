/* Trees of processes. Each says "pid" when it is ready, and all of it ends when stdin closes. */
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../launch/workload.h"

#define MOST_WORKERS 128

static char *title_area;
static size_t title_bytes;

static void set_title(const char *title, char padding)
{
	require(strlen(title) < title_bytes, "room for the title");
	memset(title_area, padding, title_bytes - 1);
	memcpy(title_area, title, strlen(title)); /* NOLINT(bugprone-not-null-terminated-result) */
}

static pid_t must_fork(void)
{
	pid_t pid = fork();

	require(pid >= 0, "fork");
	return pid;
}

static void reap_all(void)
{
	while (wait(NULL) > 0)
		;
}

/* Takes no byte from the process that reads the test's words. */
static _Noreturn void idle(void)
{
	poll(&(struct pollfd){ .fd = STDIN_FILENO }, 1, -1);
	_exit(0);
}

NAMED static void worker_growth(long len_bytes)
{
	map_touched(len_bytes);
}

static void send_byte(int fd)
{
	require(write(fd, "", 1) == 1, "write");
}

static int has_byte(int fd)
{
	char byte = 0;

	return read(fd, &byte, 1) == 1;
}

/*
 * SHARED_MIB GROWTH_MIB KINDS: a master and, for each letter, a worker that is plain, a grandchild
 * (d), not dumpable (s) or a zombie (z). On "g" all that live grow.
 */
static void prefork(char **args)
{
	long shared_bytes = strtol(args[0], NULL, 10) * MIB;
	long growth_bytes = strtol(args[1], NULL, 10) * MIB;
	char kinds[MOST_WORKERS + 1] = "";
	int orders[MOST_WORKERS];
	int answers[2];
	int count = 0;

	strncpy(kinds, args[2], MOST_WORKERS);
	if (shared_bytes)
		map_touched(shared_bytes);
	require(pipe(answers) == 0, "pipe");
	for (const char *kind = kinds; *kind; kind++) {
		int order[2];

		require(pipe(order) == 0, "pipe");

		pid_t pid = must_fork();

		if (pid && *kind == 'z') {
			waitid(P_PID, (id_t)pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
			continue;
		}
		if (pid) {
			orders[count++] = order[1];
			require(has_byte(answers[0]), "a worker");
			continue;
		}
		close(order[1]);
		while (count)
			close(orders[--count]);
		if (*kind == 'z')
			_exit(0);
		prctl(PR_SET_NAME, "worker");
		set_title("service: worker process", '\0');
		if (*kind == 'd' && must_fork())
			idle();
		prctl(PR_SET_DUMPABLE, *kind != 's');
		say("worker", getpid());
		for (send_byte(answers[1]); has_byte(order[0]); send_byte(answers[1]))
			worker_growth(growth_bytes);
		_exit(0);
	}
	say("pid", getpid());
	while (await_word()) {
		for (int i = 0; i < count; i++) {
			send_byte(orders[i]);
			require(has_byte(answers[0]), "a worker");
		}
		say("grown", count * growth_bytes);
	}
	while (count)
		close(orders[--count]);
	reap_all();
}

/* Each process makes the next, until the test sends a word or there are MOST_WORKERS. */
static void chain(char **args)
{
	(void)args;
	map_touched(8 * MIB);
	say("pid", getpid());
	await_word();
	for (int i = 0; i < MOST_WORKERS; i++) {
		if (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 1))
			break;
		if (must_fork())
			idle();
		say("child", getpid());
	}
	say("last", getpid());
	idle();
}

static int execute_when_told(void *unused)
{
	say("pid", getpid());
	await_word();
	execl("/proc/self/exe", "service", "prefork", "0", "0", "", NULL);
	return unused == NULL;
}

/* Its child shares its memory, and executes on a word. */
static void slow_spawn(char **args)
{
	(void)args;
	require(clone(execute_when_told, map_anonymous(MIB, 0) + MIB, CLONE_VM | SIGCHLD, NULL) > 0,
		"clone");
	reap_all();
}

/* One child sets its title and stays; one sets it as it exits; one never does. */
static void titles(char **args)
{
	(void)args;
	say("pid", getpid());
	await_word();

	pid_t plain = must_fork();

	if (!plain)
		idle();
	say("plain", plain);
	set_title("service: master [/etc/service.conf]", ' ');

	pid_t brief = must_fork();

	if (!brief) {
		set_title("service-bgsave", '\0');
		_exit(0);
	}
	waitpid(brief, NULL, 0);
	say("brief", brief);
	if (!must_fork()) {
		set_title("service: worker \033[2J", '\0');
		say("worker", getpid());
		idle();
	}
	await_word();
}

/* Has a new title at every moment, until the test sends a word. */
static void requests(char **args)
{
	(void)args;
	say("pid", getpid());
	for (long i = 0; !poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 1);
	     i++) {
		char title[32];

		snprintf(title, sizeof(title), "service: request %ld", i);
		set_title(title, '\0');
	}
	set_title("service: done", '\0');
}

int main(int argc, char **argv)
{
	static const struct scenario list[] = {
		{ "prefork", prefork }, { "chain", chain },       { "slow-spawn", slow_spawn },
		{ "titles", titles },   { "requests", requests }, { 0 },
	};

	title_area = argv[0];
	title_bytes = (size_t)(argv[argc - 1] - argv[0]) + strlen(argv[argc - 1]) + 1;
	return run_scenario(list, argv);
}

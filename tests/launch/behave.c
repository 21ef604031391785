/* Programs that would notice a careless tracer. */
#include <errno.h>
#include <linux/sched.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

NAMED static void child_work(void)
{
	map_touched(8 * MIB);
}

static void await_success(pid_t child)
{
	int status = -1;

	require(child > 0 && waitpid(child, &status, __WALL) == child && status == 0, "child");
}

/* All that a program inherits. */
static void inheritance(char **args)
{
	sigset_t mask;
	struct rlimit limit;

	(void)args;
	sigprocmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = { 0 };

		sigaction(number, NULL, &action);
		printf("signal %d blocked %d ignored %d\n", number, sigismember(&mask, number),
		       action.sa_handler == SIG_IGN);
	}
	for (int fd = 0; fd < 1024; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("fd %d flags %x\n", fd, fcntl(fd, F_GETFL));
	for (char **variable = environ; *variable; variable++)
		puts(*variable);
	getrlimit(RLIMIT_NOFILE, &limit);
	printf("files %lu group %d slack %d\n", (unsigned long)limit.rlim_cur, (int)getpgrp(),
	       prctl(PR_GET_TIMERSLACK));
}

static int cloned(void *unused)
{
	child_work();
	return unused != NULL;
}

static pid_t fork_by_clone3(unsigned long flags)
{
	struct clone_args request = { .flags = flags, .exit_signal = SIGCHLD };
	pid_t child = (pid_t)syscall(SYS_clone3, &request, sizeof(request));

	require(request.flags == flags, "the flags were changed");
	return child;
}

static void *execute(void *program)
{
	execl(program, program, "work", NULL);
	return NULL;
}

/* Runs child_work in a new task, made in the way that args[0] names. */
static void offspring(char **args)
{
	static char stack[MIB] __attribute__((aligned(16)));
	char *const work[] = { "/proc/self/exe", "work", NULL };
	const char *way = args[0];
	pid_t child = -1;
	pthread_t thread;

	if (!strcmp(way, "thread-exec")) {
		pthread_create(&thread, NULL, execute, work[0]);
		pause();
	} else if (!strcmp(way, "spawn")) {
		posix_spawn(&child, work[0], NULL, NULL, work, environ);
	} else if (!strcmp(way, "clone-vm") || !strcmp(way, "untraced")) {
		child = clone(cloned, stack + sizeof(stack),
			      *way == 'c' ? CLONE_VM : CLONE_UNTRACED, NULL);
	} else if (!strcmp(way, "vfork")) {
		child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		if (!child) {
			execv(work[0], work);
			_exit(HARD_ERROR);
		}
	} else {
		child = !strcmp(way, "fork")
				? fork()
				: fork_by_clone3(strcmp(way, "clone3") ? CLONE_UNTRACED : 0);
		if (!child)
			_exit(cloned(NULL));
	}
	await_success(child);
}

static void work(char **args)
{
	(void)args;
	child_work();
}

/* Maps and unmaps until stdin closes; says at once if a call fails. */
static void churn(char **args)
{
	char word = 0;

	(void)args;
	say("pid", getpid());
	fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
	while (read(STDIN_FILENO, &word, 1) != 0) {
		require(munmap(map_touched(64 << 10), 64 << 10) == 0, "munmap");
		if (word)
			say("alive", 1);
		word = 0;
	}
	say("done", 1);
}

static volatile sig_atomic_t is_caught;

static void note_catch(int number)
{
	is_caught = number != 0;
}

/* The signal comes while a tracer may still be at work on the call before it. */
static void raise_and_require_catch(void)
{
	is_caught = 0;
	require(raise(SIGUSR1) == 0 && is_caught, "a signal");
}

/* Each round has a new stack and a new site, so that a tracer needs ever more memory. */
NAMED static void branch(unsigned long path, int depth) /* NOLINT(misc-no-recursion) */
{
	if (!depth) {
		void *page = map_anonymous(1, 0);

		raise_and_require_catch();
		munmap(page, 1);
		raise_and_require_catch();
	} else if (path & 1) {
		branch(path >> 1, depth - 1);
		__asm__ volatile("nop");
	} else {
		__asm__ volatile("nop"); /* Without both, a compiler makes the two calls one. */
		branch(path >> 1, depth - 1);
	}
}

static void many_stacks(char **args)
{
	say("pid", getpid());
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = note_catch }, NULL);
	await_word();
	for (unsigned long i = 0; i < strtoul(args[0], NULL, 10); i++)
		branch(i, 120);
	say("done", 1);
	exit((int)strtol(args[1], NULL, 10));
}

static void announce(int number)
{
	say("caught", number);
}

/* Says which signals it gets, until a line comes.  */
static void catcher(char **args)
{
	const struct sigaction action = { .sa_handler = announce, .sa_flags = SA_RESTART };
	const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGABRT, SIGTSTP };

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		sigaction(numbers[i], &action, NULL);
	(void)args;
	say("pid", getpid());
	while (await_word() == '.')
		say("alive", 1);
}

static void load_filter(uint32_t action, int number, int other)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	require(filter && !seccomp_rule_add(filter, action, number, 0), "seccomp");
	if (other)
		seccomp_rule_add(filter, action, SCMP_SYS(prctl), 1,
				 SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)other));
	require(!seccomp_load(filter), "seccomp_load");
}

/* without SYSCALL COMMAND...: runs it where that call is refused, as in a strict container. */
static void without(char **args)
{
	load_filter(SCMP_ACT_ERRNO(!strcmp(args[0], "ioctl") ? ENOTTY : EPERM),
		    seccomp_syscall_resolve_name(args[0]),
		    !strcmp(args[0], "seccomp") ? PR_SET_SECCOMP : 0);
	execv(args[1], args + 1);
	require(0, args[1]);
}

static void undumpable(char **args)
{
	(void)args;
	prctl(PR_SET_DUMPABLE, 0);
	map_touched(64 * MIB);
}

static volatile sig_atomic_t group_signals;

static void count_group_signal(int number)
{
	group_signals += number == SIGUSR1;
}

/* Each signal to our own group is delivered to us before kill returns. */
static void signal_group(char **args)
{
	(void)args;
	signal(SIGUSR1, count_group_signal);
	for (int i = 0; i < 200; i++) {
		kill(0, SIGUSR1);
		munmap(map_touched(4 * MIB), 4 * MIB);
	}
	say("caught", group_signals);
}

static void own_filter(char **args)
{
	(void)args;
	load_filter(SCMP_ACT_TRACE(1), SCMP_SYS(getppid), 0);
	say("errno", syscall(SYS_getppid) < 0 ? errno : 0);
}

static void *serve_unmaps(void *fd)
{
	struct uffd_msg message;

	/* By now the munmap waits for us, and we need a mapping first. */
	require(poll(&(struct pollfd){ *(int *)fd, POLLIN, 0 }, 1, -1) == 1, "poll");
	child_work();
	require(read(*(int *)fd, &message, sizeof(message)) > 0, "read");
	return NULL;
}

static void blocking_call(char **args)
{
	int fd = (int)syscall(SYS_userfaultfd, O_NONBLOCK | UFFD_USER_MODE_ONLY);
	char *base = map_anonymous(MIB, 0);
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_EVENT_UNMAP };
	struct uffdio_register range = { { (uintptr_t)base, MIB },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	pthread_t thread;

	(void)args;
	if (fd < 0 || ioctl(fd, UFFDIO_API, &api) != 0 || ioctl(fd, UFFDIO_REGISTER, &range) != 0) {
		perror("userfaultfd");
		exit(SKIP);
	}
	pthread_create(&thread, NULL, serve_unmaps, &fd);
	munmap(base, MIB);
	pthread_join(thread, NULL);
	say("VmSize", status_bytes("VmSize:"));
}

/* named NAME FILE: takes that name, and maps that file. */
static void named(char **args)
{
	int fd = open(args[1], O_RDONLY);

	prctl(PR_SET_NAME, args[0]);
	require(mmap(NULL, 4 * MIB, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0) != MAP_FAILED,
		"mmap");
	say("VmPeak", status_bytes("VmPeak:"));
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "inheritance", inheritance },
		{ "offspring", offspring },
		{ "work", work },
		{ "churn", churn },
		{ "many-stacks", many_stacks },
		{ "catcher", catcher },
		{ "without", without },
		{ "own-filter", own_filter },
		{ "blocking-call", blocking_call },
		{ "named", named },
		{ "undumpable", undumpable },
		{ "signal-group", signal_group },
		{ 0 },
	};

	(void)argc;
	return run_scenario(scenarios, argv);
}

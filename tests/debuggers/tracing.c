/*
 * Uses ptrace as debuggers and crash handlers do, and prints what it learns: tracing SCENE. The
 * output is the same on every run. It begins when its input has a byte.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TABLE_BYTES (24 << 20)
#define ATTACH_COUNT 40
#define NOBODY 65534
#define SKIP 77
#define MUST(condition) must(condition, #condition)

static volatile long word = 1234;
static int gate[2], ready[2];
static pid_t crashed[2];

static void must(bool condition, const char *text)
{
	if (!condition) {
		perror(text);
		_exit(99);
	}
}

static void post(const int *ends)
{
	MUST(write(ends[1], "", 1) == 1);
}

static void await(const int *ends)
{
	char byte;

	MUST(read(ends[0], &byte, 1) == 1);
}

__attribute__((noinline)) static void map_table(void)
{
	MUST(mmap(NULL, TABLE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void say(const char *what, long result)
{
	printf("%s: %s\n", what, result < 0 ? strerror(errno) : "done");
}

static int next_status(pid_t pid)
{
	int status = 0;

	MUST(waitpid(pid, &status, __WALL) == pid);
	return status;
}

static void show_next(pid_t pid)
{
	printf("status %#x\n", (unsigned)next_status(pid));
}

static void resume(enum __ptrace_request request, pid_t pid, long signal)
{
	MUST(ptrace(request, pid, 0, signal) == 0);
}

static void show_state(pid_t tid)
{
	unsigned long regs[64];
	struct iovec io = { regs, sizeof(regs) };

	MUST(ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &io) == 0);
	printf("%zu bytes of registers, word %ld\n", io.iov_len,
	       ptrace(PTRACE_PEEKDATA, tid, &word, 0));
}

static pid_t start(void (*life)(void), bool traced)
{
	pid_t pid = fork();

	MUST(pid >= 0);
	if (pid)
		return pid;
	if (traced) {
		/* Like many, it takes success for granted. */
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		kill(getpid(), SIGSTOP);
	}
	life();
	_exit((int)(word % 100));
}

static void map_when_told(void)
{
	post(ready);
	await(gate);
	map_table();
}

static pid_t start_waiting(void)
{
	pid_t pid = start(map_when_told, false);

	await(ready);
	return pid;
}

static void traceme(void)
{
	pid_t pid = start(map_table, true);

	show_next(pid);
	show_state(pid);
	say("poke", ptrace(PTRACE_POKEDATA, pid, &word, 42L));
	say("bad address", ptrace(PTRACE_GETSIGINFO, pid, 0, 8L));
	say("interrupt", ptrace(PTRACE_INTERRUPT, pid, 0, 0));
	resume(PTRACE_CONT, pid, 0);
	show_next(pid);
	say("wait", wait(NULL));
}

static void attach(void)
{
	pid_t pid = start_waiting();

	say("too early", ptrace(PTRACE_CONT, pid, 0, 0));
	say("attach", ptrace(PTRACE_ATTACH, pid, 0, 0));
	show_next(pid);
	say("again", ptrace(PTRACE_ATTACH, pid, 0, 0));
	show_state(pid);
	resume(PTRACE_DETACH, pid, 0);
	post(gate);
	show_next(pid);
}

static void seize(void)
{
	pid_t pid = start_waiting();
	unsigned long message = 0;

	say("seize", ptrace(PTRACE_SEIZE, pid, 0, (long)PTRACE_O_TRACEEXIT));
	say("while it runs", ptrace(PTRACE_GETEVENTMSG, pid, 0, &message));
	resume(PTRACE_INTERRUPT, pid, 0);
	show_next(pid);
	resume(PTRACE_CONT, pid, 0);
	kill(pid, SIGSTOP);
	show_next(pid);
	resume(PTRACE_CONT, pid, SIGSTOP);
	show_next(pid);
	resume(PTRACE_LISTEN, pid, 0);
	kill(pid, SIGCONT);
	show_next(pid);
	resume(PTRACE_CONT, pid, 0);
	show_next(pid);
	resume(PTRACE_CONT, pid, SIGCONT);
	post(gate);
	show_next(pid);
	MUST(ptrace(PTRACE_GETEVENTMSG, pid, 0, &message) == 0);
	printf("message %#lx\n", message);
	resume(PTRACE_CONT, pid, 0);
	show_next(pid);
}

static void syscalls(void)
{
	pid_t pid = start(map_table, true);
	struct __ptrace_syscall_info info;
	int status;

	next_status(pid);
	resume(PTRACE_SETOPTIONS, pid, PTRACE_O_TRACESYSGOOD);
	for (resume(PTRACE_SYSCALL, pid, 0); WIFSTOPPED(status = next_status(pid));
	     resume(PTRACE_SYSCALL, pid, 0)) {
		MUST(ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) > 0);
		if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
			printf("%#x: call %d\n", (unsigned)status, (int)info.entry.nr);
		else
			printf("%#x: failed %d\n", (unsigned)status, info.exit.is_error);
	}
}

static void map_and_stop(void)
{
	map_table();
	kill(getpid(), SIGUSR1);
}

/* On arm64 it is x7, which a syscall stop hides. */
static unsigned long eighth_register(pid_t pid)
{
	unsigned long regs[8];
	struct iovec io = { regs, sizeof(regs) };

	MUST(ptrace(PTRACE_GETREGSET, pid, (long)NT_PRSTATUS, &io) == 0);
	return regs[7];
}

static void steps(void)
{
	/* The loader is not to look these up while the steps are counted. */
	kill(getpid(), 0);
	MUST(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);

	pid_t pid = start(map_and_stop, true);
	siginfo_t info;

	next_status(pid);
	do {
		unsigned long before = eighth_register(pid);

		resume(PTRACE_SINGLESTEP, pid, 0);
		next_status(pid);
		MUST(ptrace(PTRACE_GETSIGINFO, pid, 0, &info) == 0);
		printf("signal %d, code %d, register kept: %d\n", info.si_signo, info.si_code,
		       eighth_register(pid) == before);
	} while (info.si_signo == SIGTRAP);
	resume(PTRACE_KILL, pid, 0);
	show_next(pid);
}

static void *execute(void *unused)
{
	execl("/bin/sh", "sh", "-c", "exit 7", NULL);
	return unused;
}

static void fork_and_execute(void)
{
	pthread_t thread;

	MUST(waitpid(start(map_table, false), NULL, 0) > 0);
	pthread_create(&thread, NULL, execute, NULL);
	pause();
}

/* Their order varies, so it counts the stops of each kind. */
static void family(void)
{
	pid_t first = start(fork_and_execute, true);
	int events[PTRACE_EVENT_EXIT + 1] = { 0 };
	int first_stops = 0;
	int traps = 0;
	int exit_sum = 0;
	siginfo_t info;

	next_status(first);
	resume(PTRACE_SETOPTIONS, first, PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE);
	resume(PTRACE_CONT, first, 0);
	while (waitid(P_ALL, 0, &info, WEXITED | __WALL) == 0) {
		if (info.si_code != CLD_TRAPPED) {
			exit_sum += info.si_status;
			continue;
		}
		events[info.si_status >> 8]++;
		first_stops += info.si_status == SIGSTOP;
		traps += info.si_status == SIGTRAP;
		resume(PTRACE_CONT, info.si_pid, 0);
	}
	printf("%d forks, %d clones, %d first stops, %d traps, exits %d\n",
	       events[PTRACE_EVENT_FORK], events[PTRACE_EVENT_CLONE], first_stops, traps, exit_sum);
}

static void fork_when_told(void)
{
	post(ready);
	await(gate);
	MUST(waitpid(start(map_table, false), NULL, 0) > 0);
}

/* As strace -f -p does. */
static void grandchild(void)
{
	pid_t first = start(fork_when_told, false);
	int syscall_stops = 0;
	int status;

	await(ready);
	say("seize", ptrace(PTRACE_SEIZE, first, 0, PTRACE_O_TRACEFORK | PTRACE_O_TRACESYSGOOD));
	post(gate);
	for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
		if (!WIFSTOPPED(status))
			continue;
		syscall_stops += WSTOPSIG(status) == (SIGTRAP | 0x80);
		resume(pid == first ? PTRACE_CONT : PTRACE_SYSCALL, pid, 0);
	}
	printf("%d stops at syscalls\n", syscall_stops);
}

static void ignore(int signal)
{
	(void)signal;
}

static void note_sender(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	word = info->si_code == CLD_STOPPED ? info->si_pid : -1;
}

/* It has no child of its own, and ends while the other is stopped. */
static void watch_sibling(pid_t pid)
{
	const struct itimerval repeated = { { 0, 300000 }, { 0, 20000 } };
	struct sigaction action = { .sa_handler = ignore };
	sigset_t signals;
	sigset_t before;

	say("seize", ptrace(PTRACE_SEIZE, pid, 0, 0));
	printf("nothing yet: %d\n", waitpid(-1, NULL, WNOHANG));
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &repeated, NULL);
	say("wait", waitpid(pid, NULL, 0));
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);

	action = (struct sigaction){ .sa_sigaction = note_sender, .sa_flags = SA_SIGINFO };
	sigaction(SIGCHLD, &action, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, &before);
	resume(PTRACE_INTERRUPT, pid, 0);
	sigsuspend(&before);
	printf("SIGCHLD names it: %d\n", word == pid);
	show_next(pid);
}

static void sibling(void)
{
	pid_t pid = start_waiting();
	pid_t watcher = fork();

	if (!watcher) {
		watch_sibling(pid);
		_exit(0);
	}
	MUST(next_status(watcher) == 0);
	post(gate);
	show_next(pid);
}

static void denied(void)
{
	if (geteuid() != 0) {
		fputs("it needs root\n", stderr);
		exit(SKIP);
	}

	pid_t pid = start_waiting();
	pid_t other = fork();

	if (!other) {
		MUST(setuid(NOBODY) == 0);
		say("attach", ptrace(PTRACE_ATTACH, pid, 0, 0));
		say("peek", ptrace(PTRACE_PEEKDATA, pid, &word, 0));
		_exit(0);
	}
	MUST(next_status(other) == 0);
	post(gate);
	show_next(pid);
}

static void contained(void)
{
	if (unshare(CLONE_NEWPID) != 0) {
		perror("unshare");
		exit(SKIP);
	}
	if (!fork()) {
		attach();
		family();
		_exit(0);
	}
	MUST(wait(NULL) > 0);
}

static int write_dump(void *unused)
{
	(void)unused;
	await(gate);
	for (int i = 0; i < 2; i++) {
		MUST(ptrace(PTRACE_ATTACH, crashed[i], 0, 0) == 0);
		show_next(crashed[i]);
		show_state(crashed[i]);
	}
	for (int i = 0; i < 2; i++)
		resume(PTRACE_DETACH, crashed[i], 0);
	return 0;
}

/* As Breakpad's. */
static void on_crash(int signal)
{
	static char stack[1 << 18] __attribute__((aligned(16)));
	pid_t dumper = clone(write_dump, stack + sizeof(stack), CLONE_FS | CLONE_UNTRACED, NULL);

	MUST(dumper > 0);
	prctl(PR_SET_PTRACER, dumper, 0, 0, 0);
	post(gate);
	show_next(dumper);
	map_table();
	_exit(signal);
}

static void *idle(void *unused)
{
	crashed[1] = gettid();
	post(ready);
	while (word)
		pause();
	return unused;
}

static void crash(void)
{
	pthread_t thread;

	crashed[0] = getpid();
	pthread_create(&thread, NULL, idle, NULL);
	await(ready);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_crash }, NULL);
	raise(SIGSEGV);
}

/* A tracer hears of a group stop once, though it is also the parent and asks for stops. */
static void stopped(void)
{
	pid_t pid = start(map_table, true);
	siginfo_t info = { 0 };

	for (int by_id = 0; by_id < 2; by_id++) {
		int status = 0;

		show_next(pid);
		resume(PTRACE_CONT, pid, SIGSTOP);
		MUST(waitpid(pid, &status, WUNTRACED) == pid);
		printf("status %#x\n", (unsigned)status);
		if (by_id)
			MUST(waitid(P_PID, (id_t)pid, &info, WSTOPPED | WNOHANG) == 0 &&
			     !info.si_pid);
		else
			MUST(waitpid(pid, &status, WUNTRACED | WNOHANG) == 0);
		kill(pid, SIGCONT);
		resume(PTRACE_CONT, pid, 0);
		show_next(pid);
		if (!by_id)
			kill(pid, SIGSTOP);
		resume(PTRACE_CONT, pid, 0);
	}
	show_next(pid);
}

static void ignoring(void)
{
	signal(SIGCHLD, SIG_IGN);
	traceme();
}

/* It may leave the start of a core file in the current folder. */
static void dumped(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 1 << 16, 1 << 16 });

	pid_t pid = start_waiting();
	pid_t watcher = fork();

	if (!watcher) {
		say("seize", ptrace(PTRACE_SEIZE, pid, 0, 0));
		kill(pid, SIGABRT);
		show_next(pid);
		resume(PTRACE_CONT, pid, SIGABRT);
		show_next(pid);
		_exit(0);
	}
	MUST(next_status(watcher) == 0);
	show_next(pid);
}

/* As a sampling profiler does. Its low priority makes it late for each attach. */
static void often(void)
{
	pid_t pid = start_waiting();
	int count = 0;

	MUST(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }) == 0);
	for (; count < ATTACH_COUNT && ptrace(PTRACE_ATTACH, pid, 0, 0) == 0; count++) {
		next_status(pid);
		resume(PTRACE_DETACH, pid, 0);
	}
	printf("attached %d times\n", count);
	post(gate);
	show_next(pid);
}

static void self(void)
{
	say("traceme", ptrace(PTRACE_TRACEME, 0, 0, 0));
}

/* It becomes undumpable before its first wait, or only before its first read of registers. */
static void become_undumpable(bool waits_first)
{
	unsigned long regs[64];
	int status = 0;
	pid_t pid = start(map_table, true);

	if (waits_first)
		show_next(pid);
	MUST(prctl(PR_SET_DUMPABLE, 0) == 0);
	say("answer", waits_first ? ptrace(PTRACE_GETREGSET, pid, (long)NT_PRSTATUS,
					   &(struct iovec){ regs, sizeof(regs) })
				  : waitpid(pid, &status, 0));
	kill(pid, SIGKILL);
}

static void undumpable_wait(void)
{
	become_undumpable(false);
}

static void undumpable_read(void)
{
	become_undumpable(true);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "traceme", traceme },
		       { "attach", attach },
		       { "seize", seize },
		       { "syscalls", syscalls },
		       { "steps", steps },
		       { "family", family },
		       { "sibling", sibling },
		       { "contained", contained },
		       { "denied", denied },
		       { "crash", crash },
		       { "stopped", stopped },
		       { "ignoring", ignoring },
		       { "dumped", dumped },
		       { "often", often },
		       { "self", self },
		       { "grandchild", grandchild },
		       { "undumpable-wait", undumpable_wait },
		       { "undumpable-read", undumpable_read } };

	setvbuf(stdout, NULL, _IONBF, 0);
	MUST(argc == 2 && pipe(gate) == 0 && pipe(ready) == 0);
	puts("ready 1");
	MUST(getchar() != EOF);
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	return 99;
}

/*
 * A threaded server that notices what is done to it. The arguments are names from `setups`. It
 * prints its facts, and then obeys one-letter commands; `c` prints how much has gone wrong.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define HARD_ERROR 99
#define WORKERS 3
#define DEPTH 300
#define BALLAST_BYTES (88 * MIB)
#define IN_REGISTER 0x5ec2e75ec2e7

enum place {
	ORDINARY,
	DONT_FORK,
	WIPE_ON_FORK,
	SHARED,
	NO_ACCESS,
	PLACE_COUNT
};

static const char *const place_names[] = { "ordinary", "dontfork", "wipeonfork", "shared",
					   "noaccess" };
static const uint64_t constant[4096] = { [2048] = 77 };
static uint64_t *places[PLACE_COUNT];
static atomic_int troubles, pings, arrived;
static int never[2];
static char *ballast;
static void *locked_mapping;
static int locked_fd;

static void require(int holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(HARD_ERROR);
}

static void notice(int is_wrong, const char *what)
{
	if (is_wrong && atomic_fetch_add(&troubles, 1) < 8 &&
	    write(STDERR_FILENO, what, strlen(what)) < 0)
		abort();
}

static void on_signal(int number)
{
	if (number == SIGRTMIN)
		pings++;
	else
		notice(1, number == SIGCHLD ? "SIGCHLD\n" : "a signal\n");
}

static void catch_signals(void)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	for (int number = 1; number <= SIGRTMIN; number++)
		if (number != SIGSEGV && number != SIGBUS && number != SIGILL &&
		    number != SIGABRT && number != SIGCONT)
			sigaction(number, &action, NULL);
}

/* Only the first thread takes the pings, so that no other is ever interrupted by one. */
static void start(void *(*body)(void *))
{
	pthread_t thread;
	sigset_t ping;

	sigemptyset(&ping);
	sigaddset(&ping, SIGRTMIN);
	pthread_sigmask(SIG_BLOCK, &ping, NULL);
	require(!pthread_create(&thread, NULL, body, NULL) && !pthread_detach(thread), "thread");
	pthread_sigmask(SIG_UNBLOCK, &ping, NULL);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void serve_request(unsigned *seed)
{
	size_t count = 1 + (size_t)rand_r(seed) % 2000;
	volatile uint32_t *block = malloc(count * sizeof(*block));
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		block[i] = (uint32_t)i;
	for (size_t i = 0; i < count; i++)
		sum += block[i];
	notice(sum != (double)count * (double)(count - 1) / 2, "a wrong sum\n");
	free((void *)block);
}

static void *work(void *unused)
{
	unsigned seed = (unsigned)syscall(SYS_gettid);
	sigset_t mask;
	pthread_t helper;

	for (unsigned round = 0;; round++) {
		const struct timespec rest = { .tv_nsec = 2000000 };

		for (int i = 0; i < 8; i++)
			serve_request(&seed);
		pthread_sigmask(SIG_BLOCK, NULL, &mask);
		notice(sigismember(&mask, SIGTERM) || !sigismember(&mask, SIGRTMIN),
		       "a new mask\n");
		notice(waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD, "a child\n");
		notice(round % 2 ? nanosleep(&rest, NULL) : poll(NULL, 0, 2), "a sleep was cut\n");
		if (round % 8 == 0 && !pthread_create(&helper, NULL, do_nothing, NULL))
			pthread_join(helper, NULL);
	}
	return unused;
}

/* NOLINTNEXTLINE(misc-no-recursion): it makes a deep stack. */
__attribute__((noinline)) static int descend(int depth)
{
	volatile char byte = 0;

	if (depth)
		return descend(depth - 1) + byte;
	arrived++;
	notice(read(never[0], (char *)&byte, 1) != 0, "a read returned\n");
	return byte;
}

static void *wait_deep_down(void *unused)
{
	descend(DEPTH);
	return unused;
}

/* The value is in no general register and nowhere in writable memory. */
static void *keep_in_vector(void *unused)
{
	static const uint64_t value = IN_REGISTER;

#ifdef __aarch64__
	__asm__ volatile("ldr d15, %0" : : "m"(value) : "v15");
#else
	__asm__ volatile("movq %0, %%xmm13" : : "m"(value) : "xmm13");
#endif
	arrived++;
	for (;;)
		pause();
	return unused;
}

static void *map(size_t len_bytes, int flags, int fd)
{
	void *addr = mmap(NULL, len_bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	require(addr != MAP_FAILED, "mmap");
	return addr;
}

/* Each holds a count, and the only pointer to a block. */
__attribute__((noinline)) static void make_places(void)
{
	for (int i = 0; i < PLACE_COUNT; i++) {
		places[i] = map(MIB, (i == SHARED ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS, -1);
		places[i][0] = 1;
		if (i != NO_ACCESS)
			places[i][1] = (uintptr_t)calloc(1, 50000);
		printf("%s %p\n", place_names[i], (void *)places[i]);
	}
	require(!madvise(places[DONT_FORK], MIB, MADV_DONTFORK) &&
			!madvise(places[WIPE_ON_FORK], MIB, MADV_WIPEONFORK) &&
			!mprotect(places[NO_ACCESS], MIB, PROT_NONE),
		"madvise");
}

static void be_busy(void)
{
	for (int i = 0; i < WORKERS; i++)
		start(work);
}

static void be_subreaper(void)
{
	require(!prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
}

static void forbid_clone(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
			!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
				 &filter),
		"seccomp");
}

static void take_ballast(void)
{
	ballast = map(BALLAST_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	memset(ballast, 1, BALLAST_BYTES);
	printf("ballast %p\n", (void *)ballast);
}

static void take_small_blocks(void)
{
	static void **volatile list;

	for (size_t i = 0; i < BALLAST_BYTES / 32; i++) {
		void **node = malloc(sizeof(*node));

		*node = list;
		list = node;
	}
}

static void reserve(void)
{
	char *addr = map(1024 * MIB, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	madvise(addr, 1024 * MIB, MADV_NOHUGEPAGE);
	*addr = 1;
	printf("reserved %p\n", (void *)addr);
}

static void hide_from_cores(void)
{
	require(!madvise(places[ORDINARY], MIB, MADV_DONTDUMP), "madvise");
}

static void lock_file(void)
{
	locked_fd = open("lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	require(!ftruncate(locked_fd, MIB) && !flock(locked_fd, LOCK_EX), "flock");
	locked_mapping = map(MIB, MAP_SHARED, locked_fd);
}

/* The caller of vfork sleeps where no tracer can stop it. */
static void *stay_in_vfork(void *unused)
{
	char byte = 0;

	/* NOLINTBEGIN(clang-analyzer-*,cert-*,bugprone-*): the child shares our memory on purpose.
	 */
	if (vfork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		arrived++;
		_exit(read(never[0], &byte, 1) != 1);
	}
	/* NOLINTEND(clang-analyzer-*,cert-*,bugprone-*) */
	puts("woke 1");
	return unused;
}

static void start_and_await(void *(*body)(void *))
{
	int before = arrived;

	start(body);
	while (arrived == before)
		usleep(1000);
}

static void be_unstoppable(void)
{
	start_and_await(stay_in_vfork);
}

static const struct {
	const char *name;
	void (*run)(void);
} setups[] = {
	{ "busy", be_busy },
	{ "subreaper", be_subreaper },
	{ "seccomp", forbid_clone },
	{ "ballast", take_ballast },
	{ "reserve", reserve },
	{ "dontdump", hide_from_cores },
	{ "lock", lock_file },
	{ "unstoppable", be_unstoppable },
	{ "blocks", take_small_blocks },
};

static void write_everywhere(void)
{
	for (int i = 0; i < NO_ACCESS; i++)
		places[i][0]++;
	if (ballast)
		memset(ballast, (int)places[0][0], BALLAST_BYTES);
	printf("written %d\n", (int)places[0][0]);
}

static void obey(char command, char *program)
{
	switch (command) {
	case 'c':
		notice(waitpid(-1, NULL, WNOHANG) != -1, "a child\n");
		printf("troubles %d\n", troubles);
		break;
	case 'p':
		printf("pings %d\n", pings);
		break;
	case 'w':
		write_everywhere();
		break;
	case 'u':
		printf("unlocked %d\n", !munmap(locked_mapping, MIB) && !close(locked_fd));
		break;
	case 'v':
		require(write(never[1], "go", 2) == 2, "write");
		break;
	case 'e':
		execl(program, program, (char *)NULL);
		abort();
	case 'a':
		abort();
	default:
		exit(0);
	}
}

static void *serve(void *program)
{
	char command = 0;

	for (ssize_t got; (got = read(STDIN_FILENO, &command, 1));) {
		notice(got < 0, "a command was cut\n");
		if (got > 0 && command == 'l') {
			start(serve);
			pthread_exit(NULL);
		}
		if (got > 0)
			obey(command, program);
	}
	exit(0);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	require(!pipe2(never, O_CLOEXEC), "pipe");
	catch_signals();
	make_places();
	start_and_await(wait_deep_down);
	start_and_await(keep_in_vector);
	for (int i = 1; i < argc; i++)
		for (size_t k = 0; k < sizeof(setups) / sizeof(*setups); k++)
			if (!strcmp(argv[i], setups[k].name))
				setups[k].run();
	printf("constant %p\ndepth %d\nregister %ld\ntls %p\nready 1\n", (void *)&constant[2048],
	       DEPTH, IN_REGISTER, __builtin_thread_pointer());
	serve(argv[0]);
}

/* Situations for the agent, one on each run. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tally.h"

#define WORKERS 8
#define MEGABYTE 1000000
#define SMALL_STACK_BYTES (256 << 10)

static int finished;
static pthread_barrier_t barrier;

static void run_threads(long count, void *(*body)(void *), void (*meanwhile)(long), long number)
{
	pthread_t threads[1024];
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
	pthread_barrier_init(&barrier, NULL, (unsigned)count);
	for (long i = 0; i < count; i++)
		REQUIRE(pthread_create(&threads[i], &attributes, body, &threads[i]) == 0);
	if (meanwhile)
		meanwhile(number);
	__atomic_store_n(&finished, 1, __ATOMIC_RELAXED);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static FRAME void *churn(void *unused)
{
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
		for (int i = 0; i < 20; i++)
			free(use(malloc(opaque(100))));
		usleep(200);
	}
	return unused;
}

static FRAME void in_child(long index)
{
	use(malloc(opaque(10000 + (size_t)index)));
}

static void fork_children(long count)
{
	for (long i = 0; i < count; i++) {
		void *inherited = use(malloc(opaque(50)));
		pid_t child = fork();
		int status = 1;

		free(inherited);
		if (child == 0) {
			in_child(i);
			if (i % 10 == 0)
				execl("/bin/true", "true", NULL);
			_exit(0);
		}
		REQUIRE(waitpid(child, &status, 0) == child && status == 0);
	}
}

static void forks(long count)
{
	run_threads(WORKERS, churn, fork_children, count);
}

static FRAME void hoard(long megabytes)
{
	for (long i = 0; i < megabytes * 100; i++)
		use(memset(use(malloc(opaque(MEGABYTE / 100))), 1, MEGABYTE / 100));
	kill(getpid(), SIGKILL);
}

static void *leak_from(const char *variable, const char *function, size_t size)
{
	void *library = dlopen(getenv(variable), RTLD_NOW);
	void *leaker = library ? dlsym(library, function) : NULL;

	REQUIRE(leaker);
	for (int i = 0; i < 3; i++)
		((void (*)(size_t))leaker)(size);
	dlclose(library);
	return leaker;
}

static void plugins(long rounds)
{
	for (long i = 0; i < rounds; i++)
		say("same_address",
		    leak_from("PLUGIN_A", "leak_a", 1111) == leak_from("PLUGIN_B", "leak_b", 2222));
}

static FRAME void child_with_plugin(void (*leaker)(size_t))
{
	const pid_t child = fork();
	int status = 1;

	if (child == 0) {
		leaker(1000);
		_exit(0);
	}
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void *fork_with(const char *variable, const char *function, long children)
{
	void *library = dlopen(getenv(variable), RTLD_NOW);
	void *leaker = library ? dlsym(library, function) : NULL;

	REQUIRE(leaker);
	while (children--)
		child_with_plugin((void (*)(size_t))leaker);
	dlclose(library);
	return leaker;
}

static void plugins_in_children(long children)
{
	const void *first = fork_with("PLUGIN_A", "leak_a", children);

	say("same_address", first == fork_with("PLUGIN_B", "leak_b", children));
}

static FRAME void *crowd_member(void *unused)
{
	void *held = use(malloc(opaque(1000)));

	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 50; i++)
		free(use(malloc(opaque(10))));
	free(held);
	return unused;
}

static void crowd(long count)
{
	run_threads(count, crowd_member, NULL, 0);
}

static FRAME void *visitor(void *unused)
{
	use(malloc((size_t)gettid()));
	return unused;
}

static void visitors(long count)
{
	for (long i = 0; i < count; i += 4)
		run_threads(4, visitor, NULL, 0);
}

/* Only one thread at a time holds a block, and nothing but a plain flag orders them. */
static FRAME void *relay_runner(void *unused)
{
	static int baton;

	for (int i = 0; i < 20000; i++) {
		while (__atomic_exchange_n(&baton, 1, __ATOMIC_ACQUIRE))
			sched_yield();
		free(use(malloc(opaque(60000))));
		__atomic_store_n(&baton, 0, __ATOMIC_RELEASE);
		if (i % 4 == 0)
			sched_yield();
	}
	return unused;
}

static void relay(long count)
{
	run_threads(count, relay_runner, NULL, 0);
}

static FRAME void failures(long unused)
{
	void *block = use(malloc(opaque(300)));

	(void)unused;
	REQUIRE(!use(malloc(opaque(SIZE_MAX / 2))) && errno == ENOMEM);
	REQUIRE(!use(calloc(opaque(SIZE_MAX / 2), 8)));
	REQUIRE(!use(realloc(use(block), opaque(SIZE_MAX / 2))));
	REQUIRE(!use(realloc(use(malloc(opaque(7))), opaque(0))));
}

static FRAME void double_free(long unused)
{
	void *block = use(malloc(opaque(300)));

	(void)unused;
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	free(use(block));
	free(use(block));
}

static void surroundings(long unused)
{
	DIR *folder = opendir("/proc/self/fd");
	sigset_t blocked;

	(void)unused;
	for (struct dirent *entry; (entry = readdir(folder));)
		say(entry->d_name, 0);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	say("blocked", sigisemptyset(&blocked) ? 0 : 1);
	for (char **variable = environ; *variable; variable++)
		puts(*variable);
}

static FRAME void scribble(long seed)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uint64_t state = (uint64_t)seed;
	char line[512];

	while (fgets(line, sizeof(line), maps) && !strstr(line, "memwatch-agent"))
		continue;

	char *rest = NULL;
	uint32_t *words = (uint32_t *)strtoull(line, &rest, 16); /* NOLINT: it is an address. */
	size_t count = (strtoull(rest + 1, NULL, 16) - (uintptr_t)words) / sizeof(*words);

	REQUIRE(strstr(line, "memwatch-agent"));
	for (size_t i = 0; i < count; i++)
		words[i] = next_random(&state) >> (seed % 4 * 9) & ~1U;
	usleep(50000);
	say("scribbled", count);
	_exit(0);
}

static void install_filter(struct sock_filter *rules, size_t len_bytes)
{
	struct sock_fprog program = { (unsigned short)(len_bytes / sizeof(*rules)), rules };

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void forbid(uint32_t number)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	install_filter(rules, sizeof(rules));
}

static void forbid_anonymous_code(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_ANONYMOUS, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	install_filter(rules, sizeof(rules));
}

/* The plugin lands beyond the reach of a jump from the agent: each gap above that is filled. */
static void far_plugin_in_sandbox(long unused)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
	const uintptr_t reserved = (uintptr_t)mmap(NULL, (size_t)8 << 30, PROT_NONE, flags, -1, 0);

	(void)unused;
	REQUIRE(reserved != (uintptr_t)MAP_FAILED);
	forbid_anonymous_code();
	while ((uintptr_t)mmap(NULL, 1, PROT_NONE, flags, -1, 0) > reserved)
		;
	leak_from("PLUGIN_A", "leak_a", 1111);
}

/* Its child would be killed for the call that sets the agent up. */
static void sandboxed_fork(long unused)
{
	(void)unused;
	forbid(SYS_memfd_create);
	fork_children(2);
}

static FRAME void pairs(long count)
{
	for (long i = 0; i < count; i++)
		free(use(malloc(16 + (size_t)(i & 255))));
}

static void late_sandbox(long count)
{
	pairs(1);
	forbid(SYS_futex);
	pairs(count);
}

/* Odd counts enter by prctl, and even ones by seccomp. */
static void strict_mode(long count)
{
	pairs(1);
	if (count % 2 ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)
		      : syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL))
		exit(1);
	for (long i = 0; i < count; i++)
		free(use(malloc(16)));
	syscall(SYS_exit, 0);
}

static FRAME void *small_blocks(void)
{
	return malloc(opaque(40));
}

static FRAME void *medium_blocks(void)
{
	return calloc(opaque(1), 3000);
}

static FRAME void *grown_blocks(void)
{
	return realloc(use(NULL), opaque(500));
}

static FRAME void *resized_blocks(void *block)
{
	return realloc(block, opaque(900));
}

/* Of each kind, every other block is freed. A fixed period would alias with this rhythm. */
static FRAME void mixture(long count)
{
	for (long i = 0; i < count; i++) {
		void *blocks[] = { use(medium_blocks()), use(grown_blocks()), use(small_blocks()),
				   use(resized_blocks(use(malloc(opaque(700))))) };

		for (size_t j = 0; j < sizeof(blocks) / sizeof(*blocks) && i % 2; j++)
			free(blocks[j]);
	}
}

static void *mix(void *count)
{
	mixture(*(long *)count);
	return NULL;
}

/* The first thread to allocate counts towards its samples in another way than the rest. */
static void second_mixture(long count)
{
	pthread_t thread;

	pairs(count);
	if (pthread_create(&thread, NULL, mix, &count) || pthread_join(thread, NULL))
		exit(1);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "forks", forks },
		{ "hoard", hoard },
		{ "plugins", plugins },
		{ "plugins-in-children", plugins_in_children },
		{ "crowd", crowd },
		{ "visitors", visitors },
		{ "relay", relay },
		{ "failures", failures },
		{ "double-free", double_free },
		{ "surroundings", surroundings },
		{ "scribble", scribble },
		{ "sandbox", sandboxed_fork },
		{ "late-sandbox", late_sandbox },
		{ "far-plugin-in-sandbox", far_plugin_in_sandbox },
		{ "strict-mode", strict_mode },
		{ "pairs", pairs },
		{ "mixture", mixture },
		{ "second-mixture", second_mixture },
		{ 0 },
	};

	return play_scene(scenes, argc, argv);
}

/* Programs whose resident memory has a known shape. Each says what the kernel counted. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "workload.h"

NAMED static char *hold_base(long len_bytes)
{
	return map_touched(len_bytes);
}

NAMED static char *make_spike(long len_bytes)
{
	return map_touched(len_bytes);
}

NAMED static char *reserve_only(long len_bytes)
{
	return map_anonymous(len_bytes, MAP_NORESERVE);
}

NAMED static char *populate(long len_bytes)
{
	return map_anonymous(len_bytes, MAP_POPULATE);
}

static void say_kernel(void)
{
	say("VmHWM", status_bytes("VmHWM:"));
	say("VmRSS", status_bytes("VmRSS:"));
	say("VmPeak", status_bytes("VmPeak:"));
	say("VmSize", status_bytes("VmSize:"));
}

/* A few milliseconds at the top, ended in the way that args[0] names. */
static void spike(char **args)
{
	const size_t len = 24 * MIB;

	hold_base(16 * MIB);

	char *base = make_spike((long)len);

	say("top", status_bytes("VmRSS:"));
	if (!strcmp(args[0], "munmap"))
		munmap(base, len);
	else if (!strcmp(args[0], "madvise"))
		madvise(base, len, MADV_DONTNEED);
	else if (!strcmp(args[0], "mremap"))
		require(mremap(base, len, 1, 0) != MAP_FAILED, "mremap");
	else if (!strcmp(args[0], "fixed"))
		require(mmap(base, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
			     0) == base,
			"mmap");
	else if (!strcmp(args[0], "exec"))
		execl("/bin/true", "true", NULL);
	else
		for (size_t at = 0; at < len; at += 64 << 10)
			munmap(base + at, 64 << 10);
	say_kernel();
}

static void killed(char **args)
{
	(void)args;
	hold_base(200 * MIB);
	say_kernel();
	raise(SIGKILL);
}

static void reserved(char **args)
{
	volatile char *base = reserve_only(64 * 1024 * MIB);

	(void)args;
	/* Reading maps the shared zero page, which is nobody's memory. */
	for (long at = 0; at < 64 * MIB; at += 1024)
		(void)base[at];
	hold_base(32 * MIB);
	populate(16 * MIB);
	say_kernel();
}

/* The second peak is as high as the first, but made by other code. */
static void two_peaks(char **args)
{
	(void)args;
	munmap(hold_base(64 * MIB), 64 * MIB);
	munmap(make_spike(66 * MIB), 66 * MIB);
	say_kernel();
}

/* Cutting a file short takes its pages away with no memory call. */
static void truncated(char **args)
{
	int fd = memfd_create("cut", 0);

	(void)args;
	require(ftruncate(fd, 16 * MIB) == 0, "ftruncate");
	require(mmap(NULL, 16 * MIB, PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0) != MAP_FAILED,
		"mmap");
	memset(mmap(NULL, 16 * MIB, PROT_WRITE, MAP_SHARED, fd, 0), 1, 16 * MIB);
	require(ftruncate(fd, 0) == 0, "ftruncate");
	say_kernel();
}

NAMED static void fill_file(int fd, long len_bytes)
{
	require(ftruncate(fd, len_bytes) == 0, "ftruncate");

	char *base = mmap(NULL, (size_t)len_bytes, PROT_WRITE, MAP_SHARED, fd, 0);

	require(base != MAP_FAILED, "mmap");
	memset(base, 1, (size_t)len_bytes);
}

/* A mapping is whole at one peak, and has lost half without a memory call at the next. */
static void cut_between_peaks(char **args)
{
	int fd = memfd_create("cut", 0);

	(void)args;
	fill_file(fd, 32 * MIB);
	hold_base(8 * MIB);
	munmap(make_spike(4 * MIB), 4 * MIB);
	require(ftruncate(fd, 16 * MIB) == 0, "ftruncate");
	populate(32 * MIB);
}

/* family CHILDREN MIB: the children write that much of what they inherited, and all live at once.
 */
static void family(char **args)
{
	long children = strtol(args[0], NULL, 10);
	char *base = hold_base(200 * MIB);
	int ready[2];
	int release[2];
	char path[64];
	pid_t pids[16] = { getpid() };
	long pss = 0;

	require(pipe(ready) == 0 && pipe(release) == 0 && children < 16, "pipe");
	for (long i = 1; i <= children; i++) {
		pids[i] = fork();
		if (!pids[i]) {
			close(release[1]);
			memset(base, 2, (size_t)(strtol(args[1], NULL, 10) * MIB));
			require(write(ready[1], "", 1) == 1 && read(release[0], path, 1) == 0,
				"pipe");
			_exit(0);
		}
		require(read(ready[0], path, 1) == 1, "read");
	}
	for (long i = 0; i <= children; i++) {
		snprintf(path, sizeof(path), "/proc/%d/smaps_rollup", (int)pids[i]);
		pss += proc_bytes(path, "\nPss:");
	}
	close(release[1]);
	while (wait(NULL) > 0)
		;
	say("pss", pss);
}

/* One child after the other: the tree's peak is not the sum of theirs. */
static void in_turn(char **args)
{
	(void)args;
	for (int i = 0; i < 3; i++) {
		if (!fork()) {
			(i == 1 ? make_spike : hold_base)((i == 1 ? 60 : 40) * MIB);
			_exit(0);
		}
		wait(NULL);
	}
}

NAMED static long descend(long depth) /* NOLINT(misc-no-recursion): it is here to grow the stack. */
{
	volatile char frame[4096];

	frame[0] = 1;
	__asm__ volatile("" : : "r"(frame)); /* Or clang keeps only the byte that is used. */
	if (!depth)
		munmap(make_spike(MIB), MIB);
	return depth ? descend(depth - 1) + frame[0] : 0;
}

static void deep_stack(char **args)
{
	(void)args;
	descend(1000);
	say("VmStk", status_bytes("VmStk:"));
	say_kernel();
}

static void *outlive_first_thread(void *first)
{
	pthread_join(*(pthread_t *)first, NULL);
	munmap(make_spike(32 * MIB), 32 * MIB);
	say_kernel();
	exit(3);
}

static void first_thread_ends(char **args)
{
	static pthread_t first;
	pthread_t thread;

	(void)args;
	first = pthread_self();
	pthread_create(&thread, NULL, outlive_first_thread, &first);
	pthread_exit(NULL);
}

/* Holds 32 MiB, waits for a word, holds as much again, and waits for the end. */
static void in_steps(char **args)
{
	(void)args;
	hold_base(32 * MIB);
	say("pid", getpid());
	await_word();
	make_spike(32 * MIB);
	say("more", 1);
	await_word();
}

NAMED static void move_over(char *from, char *to, size_t len)
{
	require(mremap(from, len, len, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to, "mremap");
}

/* Two calls make what the kernel joins into one mapping, and that replaces one of its own kind. */
static void moved_over(char **args)
{
	char *from = reserve_only(4 * MIB);

	(void)args;
	for (long half = 0; half < 2; half++)
		require(mmap(from + half * 2 * MIB, 2 * MIB, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED,
			"mmap");
	move_over(from, hold_base(4 * MIB), 4 * MIB);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "spike", spike },
		{ "killed", killed },
		{ "reserved", reserved },
		{ "two-peaks", two_peaks },
		{ "truncated", truncated },
		{ "cut-between-peaks", cut_between_peaks },
		{ "family", family },
		{ "in-turn", in_turn },
		{ "deep-stack", deep_stack },
		{ "first-thread-ends", first_thread_ends },
		{ "in-steps", in_steps },
		{ "moved-over", moved_over },
		{ 0 },
	};

	(void)argc;
	return run_scenario(scenarios, argv);
}

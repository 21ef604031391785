/* Makes memory writable a page at a time, and says what the kernel then shows as writable. */
#include <errno.h>
#include <pthread.h>
#include <seccomp.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../launch/workload.h"

enum {
	RESERVED_PAGES = 256,
	THREADS = 4,
	BLOCKS = 3000,
	BLOCK_BYTES = 1000
};

static size_t page_bytes;

static bool is(const char *word, const char *other)
{
	return !strcmp(word, other);
}

static long writable_bytes(void)
{
	static char text[1 << 16];
	int fd = open("/proc/self/maps", O_RDONLY);
	size_t len = 0;
	long bytes = 0;

	for (ssize_t got; (got = read(fd, text + len, sizeof(text) - 1 - len)) > 0;)
		len += (size_t)got;
	text[len] = '\0';
	close(fd);
	for (char *at = text; *at; at = strchr(at, '\n') + 1) {
		unsigned long start = strtoul(at, &at, 16);
		unsigned long end = strtoul(at + 1, &at, 16);

		bytes += at[2] == 'w' ? (long)(end - start) : 0;
	}
	return bytes;
}

NAMED static char *reserve(const char *kind)
{
	size_t bytes = RESERVED_PAGES * page_bytes;
	int access = is(kind, "code") ? PROT_READ | PROT_EXEC : is(kind, "file") ? PROT_READ : 0;
	int fd = is(kind, "file") ? memfd_create("opener", 0) : -1;
	int flags = is(kind, "file") || is(kind, "shared") ? MAP_SHARED : MAP_PRIVATE;

	require(fd < 0 || ftruncate(fd, (off_t)bytes) == 0, "ftruncate");

	char *base = mmap(NULL, bytes, access, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	require(base != MAP_FAILED, "mmap");
	return base;
}

/* A run of pages, and then some that lie apart. */
static void open_pages(char *base)
{
	long count = 0;

	for (size_t i = 1; i < RESERVED_PAGES; i += i < RESERVED_PAGES / 2 ? 1 : 5, count++)
		require(mprotect(base + i * page_bytes, page_bytes, PROT_READ | PROT_WRITE) == 0,
			"mprotect");
	say("calls", count);
	say("opened", count * (long)page_bytes);
}

/* KIND ENDING */
static void open_and_lower(char **args)
{
	const size_t bytes = RESERVED_PAGES * page_bytes;
	const char *ending = args[1];
	char *other = map_anonymous((long)bytes, 0);
	char *base = reserve(args[0]);

	open_pages(base);
	say("peak", writable_bytes());
	if (is(ending, "munmap"))
		munmap(base, bytes);
	else if (is(ending, "elsewhere"))
		munmap(other, bytes);
	else if (is(ending, "mprotect"))
		mprotect(base, bytes, PROT_READ);
	else if (is(ending, "fixed"))
		require(mmap(base, bytes, 0, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
				base,
			"mmap");
	else if (is(ending, "mremap"))
		require(mremap(other, bytes, page_bytes, 0) == other, "mremap");
	else if (is(ending, "exec"))
		execl("/bin/true", "true", NULL);
	say("end", writable_bytes());
}

static void open_and_fork(char **args)
{
	open_pages(reserve(args[0]));
	if (fork() == 0)
		_exit(0);
	wait(NULL);
}

/* The tree's peak is made of the child's opened pages, and ends by a call of the parent. */
static void peak_of_two(char **args)
{
	int up[2], down[2];
	long bytes = 0;

	require(pipe(up) == 0 && pipe(down) == 0, "pipe");
	if (fork() == 0) {
		char *base = reserve(args[0]);

		require(write(up[1], "", 1) == 1 && read(down[0], &bytes, 1) == 1, "pipe");
		open_pages(base);
		bytes = writable_bytes();
		require(write(up[1], &bytes, sizeof(bytes)) > 0 && read(down[0], &bytes, 1) == 1,
			"pipe");
		_exit(0);
	}
	require(read(up[0], &bytes, 1) == 1, "read");

	char *large = map_anonymous(64 * MIB, 0);

	require(write(down[1], "", 1) == 1 && read(up[0], &bytes, sizeof(bytes)) > 0, "pipe");
	say("peak", bytes + writable_bytes());
	munmap(large, 64 * MIB);
	require(write(down[1], "", 1) == 1, "write");
	wait(NULL);
}

static pthread_barrier_t filled;

static void *fill_arena(void *unused)
{
	static void *volatile block;

	for (int i = 0; i < BLOCKS; i++) {
		block = malloc(BLOCK_BYTES);
		require(block != NULL, "malloc");
		if (i % 500 == 0)
			munmap(map_anonymous(1, 0), 1);
	}
	pthread_barrier_wait(&filled);
	pause();
	return unused;
}

static void arenas(char **args)
{
	pthread_t thread;

	(void)args;
	pthread_barrier_init(&filled, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		require(pthread_create(&thread, NULL, fill_arena, NULL) == 0, "pthread_create");
	pthread_barrier_wait(&filled);
	say("asked", (long)THREADS * BLOCKS * BLOCK_BYTES);
	say("end", writable_bytes());
}

/* Opens every other page, until the kernel allows no more mappings. */
static void checkerboard(char **args)
{
	size_t bytes = (size_t)atol(args[0]) * 2 * page_bytes;
	char *base = mmap(NULL, bytes, 0, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	require(base != MAP_FAILED, "mmap");
	while (mprotect(base, page_bytes, PROT_READ | PROT_WRITE) == 0)
		base += 2 * page_bytes;
	require(errno == ENOMEM, "mprotect");
	_exit(1);
}

NAMED static char *map_data(size_t bytes)
{
	char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE,
			  open("/proc/self/exe", O_RDONLY), 0);

	require(data != MAP_FAILED, "mmap");
	return data;
}

/* HOW: takes write access from a file's pages, as a loader does, and waits for several ticks. */
static void protect_data(char **args)
{
	const long no_such_key = 100;
	char *data = map_data(page_bytes);

	if (is(args[0], "refused"))
		require(syscall(SYS_pkey_mprotect, data, page_bytes, PROT_READ, no_such_key) != 0,
			"a refusal");
	else
		require(mprotect(data, page_bytes, PROT_READ) == 0, "mprotect");
	if (is(args[0], "reopened"))
		require(mprotect(data, page_bytes, PROT_READ | PROT_WRITE) == 0, "mprotect");
	usleep(30000);
	say("page", (long)page_bytes);
	say("end", writable_bytes());
}

/* Runs a command as on a kernel before 6.11. */
static void without_query(char **args)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	require(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOTTY), SCMP_SYS(ioctl), 1,
				 SCMP_A1(SCMP_CMP_MASKED_EQ, 0xffff, _IO('f', 17))) == 0 &&
			seccomp_load(filter) == 0,
		"seccomp");
	execv(args[0], args);
	require(false, args[0]);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "lower", open_and_lower },
						     { "fork", open_and_fork },
						     { "two", peak_of_two },
						     { "data", protect_data },
						     { "arenas", arenas },
						     { "checkerboard", checkerboard },
						     { "without-query", without_query },
						     { 0 } };

	(void)argc;
	page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	return run_scenario(scenarios, argv);
}

/* Programs that run into limits. Each stops by itself, should its limit be missing. */
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../launch/workload.h"

#define STEP (4 * MIB)
#define MOST (512 * MIB)
#define FAILED 3

static long mebibytes(const char *text)
{
	return strtol(text, NULL, 10) * MIB;
}

static void pause_at(const char *name)
{
	say(name, getpid());
	await_word();
}

NAMED static void hold(long len_bytes)
{
	map_touched(len_bytes);
}

NAMED static void load_shared_table(long len_bytes)
{
	map_touched(len_bytes);
}

NAMED static void populate(long len_bytes)
{
	map_anonymous(len_bytes, MAP_POPULATE);
}

NAMED static char *map_for_later(long len_bytes)
{
	return map_anonymous(len_bytes, 0);
}

NAMED static void hoard(long len_bytes)
{
	for (long held = 0; held < len_bytes; held += STEP)
		map_touched(STEP);
}

static void fill(int fd, long len_bytes)
{
	static char block[64 * 1024];

	require(fd >= 0, "open");
	for (long done = 0; done < len_bytes; done += (long)sizeof(block)) {
		ssize_t len;

		/* A write that meets the limit may fail before the kill arrives. */
		do
			len = write(fd, block, sizeof(block));
		while (len < 0 && errno == ENOMEM);
		require(len > 0, "write");
	}
}

NAMED static void spool(long len_bytes)
{
	fill(memfd_create("spool", 0), len_bytes);
}

/* Anonymous MiB, MiB of a memory file, and perhaps MiB of a file of that name. */
static void steady(char **args)
{
	pause_at("started");
	hold(mebibytes(args[0]));
	spool(mebibytes(args[1]));
	if (args[2]) {
		int fd = open(args[3], O_WRONLY | O_CREAT, 0600);

		for (long done = 0; done < mebibytes(args[2]); done += STEP) {
			fill(fd, STEP);
			require(fdatasync(fd) == 0, "fdatasync");
		}
	}
	pause_at("holding");
}

static void runaway(char **args)
{
	pause_at("started");
	hoard(args[0] ? mebibytes(args[0]) : MOST);
}

static void *volatile last_block;

NAMED static void *keep_records(void *unused)
{
	for (long held = 0; held < MOST; held += 32 * 1024L)
		last_block = memset(malloc(32 * 1024L), 1, 32 * 1024L);
	return unused;
}

/* A thread's blocks are in an arena, whose mappings are no caller's. */
static void in_arena(char **args)
{
	pthread_t thread;

	(void)args;
	require(pthread_create(&thread, NULL, keep_records, NULL) == 0, "pthread_create");
	pthread_join(thread, NULL);
}

static void at_once(char **args)
{
	populate(args[0] ? mebibytes(args[0]) : MOST);
}

static void files(char **args)
{
	(void)args;
	hold(12 * MIB);
	for (long held = 0; held < MOST; held += STEP)
		spool(STEP);
}

/* The table is the largest mapping of every process, and the last worker is what grows. */
static void pool(char **args)
{
	int ready[2];
	int parent_lives[2];
	int status = 0;
	char word = 0;

	(void)args;
	load_shared_table(52 * MIB);
	require(pipe(ready) == 0 && pipe(parent_lives) == 0, "pipe");
	for (int i = 0; i < 2; i++) {
		if (fork() == 0) {
			hold(2 * MIB);
			require(write(ready[1], &word, 1) == 1, "write");
			close(parent_lives[1]);
			_exit((int)read(parent_lives[0], &word, 1));
		}
		require(read(ready[0], &word, 1) == 1, "read");
	}

	pid_t worker = fork();

	if (worker == 0) {
		hoard(MOST);
		_exit(0);
	}
	require(waitpid(worker, &status, 0) == worker && WIFSIGNALED(status), "the kill");
	say("worker", worker);
	close(parent_lives[1]);
	while (wait(NULL) > 0)
		continue;
}

/* Grows without a call that is stopped. Truncating a mapped file has the kernel note the peak. */
static void unseen(char **args)
{
	long page = sysconf(_SC_PAGESIZE);
	int fd = memfd_create("mark", 0);

	(void)args;
	require(ftruncate(fd, page) == 0, "ftruncate");
	*(char *)mmap(NULL, (size_t)page, PROT_WRITE, MAP_SHARED, fd, 0) = 1;
	hold(8 * MIB);

	char *base = map_for_later(256 * MIB);

	pause_at("started");
	memset(base, 1, 80 * MIB);
	require(ftruncate(fd, 0) == 0, "ftruncate");
	pause_at("holding");
}

/* Allows so much more than it has: memwatch and the loader must not be under the limit. */
static void limit_to(int resource, long more_bytes)
{
	struct rlimit limit;

	require(getrlimit(resource, &limit) == 0, "getrlimit");
	limit.rlim_cur =
		(rlim_t)(status_bytes(resource == RLIMIT_AS ? "VmSize:" : "VmData:") + more_bytes);
	require(setrlimit(resource, &limit) == 0, "setrlimit");
	say("limit", (long)limit.rlim_cur);
}

static inline __attribute__((always_inline)) void *try_map(long len_bytes, int protection)
{
	void *base = mmap(NULL, (size_t)len_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return base == MAP_FAILED ? NULL : base;
}

NAMED static void *map_index(long len_bytes)
{
	return try_map(len_bytes, PROT_READ | PROT_WRITE);
}

NAMED static void *reserve(long len_bytes)
{
	return try_map(len_bytes, PROT_NONE);
}

/* The kernel holds only what a call adds to the address space against the limit on data. */
static inline __attribute__((always_inline)) bool map_over(long old_bytes, long added_bytes)
{
	char *base = try_map(old_bytes + added_bytes, PROT_NONE);

	munmap(base + old_bytes, (size_t)added_bytes);
	return mmap(base, (size_t)(old_bytes + added_bytes), PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

NAMED static bool last_straw(const char *how, long len_bytes)
{
	long page = sysconf(_SC_PAGESIZE);

	if (!strcmp(how, "malloc"))
		return (last_block = malloc((size_t)len_bytes)) != NULL;
	if (!strcmp(how, "brk"))
		return brk((char *)sbrk(0) + len_bytes) == 0;
	if (!strcmp(how, "mremap"))
		return mremap(try_map(page, PROT_WRITE), (size_t)page, (size_t)(page + len_bytes),
			      MREMAP_MAYMOVE) != MAP_FAILED;
	if (!strcmp(how, "mprotect"))
		return mprotect(try_map(len_bytes, PROT_NONE), (size_t)len_bytes, PROT_WRITE) == 0;
	if (!strcmp(how, "overlap"))
		return map_over(2 * len_bytes, len_bytes);
	if (!strcmp(how, "replace"))
		return map_over(len_bytes, 0) && map_over(3 * len_bytes, 0);
	return try_map(len_bytes, strcmp(how, "reserve") ? PROT_WRITE : PROT_NONE) != NULL;
}

/* "-v", "-d" or "inherited"; and the call that is to fail. */
static void refused(char **args)
{
	if (args[0][0] == '-')
		limit_to(args[0][1] == 'v' ? RLIMIT_AS : RLIMIT_DATA, 256 * MIB);
	for (int i = 0; i < 20; i++)
		require(map_index(8 * MIB) != NULL, "mmap");
	if (last_straw(args[1], 128 * MIB))
		return;
	/* As the printing of an error would. */
	map_index(64 * 1024L);
	exit(FAILED);
}

/* Takes the largest power of two that it can get. With an argument it then fails, for no reason. */
static void probes(char **args)
{
	limit_to(RLIMIT_AS, 200 * MIB);
	for (long len_bytes = 4096 * MIB; !map_index(len_bytes);)
		len_bytes /= 2;
	require(!reserve(1024 * MIB) && reserve(16 * MIB), "the reservations");
	exit(args[0] ? FAILED : 0);
}

static void *allocate_a_little(void *result)
{
	*(void **)result = malloc(100);
	return NULL;
}

/* There is no room for a thread's arena, and malloc does without. */
static void no_arena(char **args)
{
	pthread_attr_t attributes;
	pthread_t thread;
	void *block = NULL;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, MIB);
	limit_to(RLIMIT_AS, 24 * MIB);
	require(pthread_create(&thread, &attributes, allocate_a_little, &block) == 0 &&
			pthread_join(thread, NULL) == 0 && block,
		"the thread");
	free(block);
	exit(args[0] ? FAILED : 0);
}

/* ENOMEM for a hole, and for more than any address space has. */
static void other_errors(char **args)
{
	char *base = map_index(MIB);

	(void)args;
	require(munmap(base, MIB) == 0 && mprotect(base, MIB, PROT_READ) && errno == ENOMEM,
		"mprotect");
	require(!map_index(1L << 60) && errno == ENOMEM, "mmap");
	exit(FAILED);
}

/* Maps that many percent of what it may. */
static void approaches(char **args)
{
	limit_to(args[0][1] == 'v' ? RLIMIT_AS : RLIMIT_DATA, 1000 * MIB);
	require(map_index(10 * mebibytes(args[1])) != NULL, "mmap");
	pause_at("holding");
}

/* The parent has no limit. */
static void child_approaches(char **args)
{
	require(map_index(950 * MIB) != NULL, "mmap");
	require(munmap(map_index(16 * MIB), 16 * MIB) == 0, "munmap");
	if (fork() == 0) {
		limit_to(args[0][1] == 'v' ? RLIMIT_AS : RLIMIT_DATA, 50 * MIB);
		_exit(0);
	}
	wait(NULL);
}

NAMED static char *make_pool(long len_bytes)
{
	return try_map(len_bytes, PROT_NONE);
}

NAMED static bool open_slot(char *slot, long page)
{
	return mprotect(slot, (size_t)page, PROT_READ) == 0;
}

/* Splits one mapping into that many, beside a much larger one. */
static void slots(char **args)
{
	long page = sysconf(_SC_PAGESIZE);
	long count = strtol(args[0], NULL, 10);
	char *base = make_pool(count * page);

	require(base && reserve(2 * count * page), "mmap");
	for (long i = 1; i < count; i += 2)
		if (!open_slot(base + i * page, page))
			_exit(FAILED);
	pause_at("holding");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "steady", steady },
		{ "runaway", runaway },
		{ "at-once", at_once },
		{ "in-arena", in_arena },
		{ "files", files },
		{ "pool", pool },
		{ "unseen", unseen },
		{ "refused", refused },
		{ "probes", probes },
		{ "no-arena", no_arena },
		{ "other-errors", other_errors },
		{ "approaches", approaches },
		{ "child-approaches", child_approaches },
		{ "slots", slots },
		{ 0 },
	};

	(void)argc;
	return run_scenario(scenarios, argv);
}

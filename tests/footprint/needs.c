/*
 * needs STEP...: comes to need memory in the ways that its arguments name, in order. A step is a
 * word, or WORD=NUMBER with a size in MiB. The steps between `fork=N` and `end` are the children's.
 */
#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../launch/workload.h"

enum {
	BLOCK_BYTES = 1000,
	STACK_MIB = 2
};

static char *table; /* The last mapping. */
static long table_bytes;
static char **next_step;
static int ready[2], release[2];
static void *volatile kept;

static long page_bytes(void)
{
	return sysconf(_SC_PAGESIZE);
}

static void write_every(long step_bytes, long from, long to)
{
	for (long at = from; at < to; at += step_bytes)
		((volatile char *)table)[at] = 1;
}

static void read_table(long unused)
{
	(void)unused;
	for (long at = 0; at < table_bytes; at += page_bytes())
		(void)((volatile char *)table)[at];
}

static void set_table(char *base, long mib)
{
	require(base != MAP_FAILED, "mmap");
	table = base;
	table_bytes = mib * MIB;
}

/* So many mappings of a page, kept apart by others, make a walk dear. */
static void scatter(long count)
{
	char *base = map_anonymous(2 * count * page_bytes(), 0);

	for (long i = 0; i < count; i++) {
		base[2 * i * page_bytes()] = 1;
		require(mprotect(base + (2 * i + 1) * page_bytes(), (size_t)page_bytes(),
				 PROT_NONE) == 0,
			"mprotect");
	}
}

/* Unmaps the last mapping a page at a time. */
static void trickle(long unused)
{
	(void)unused;
	for (long at = 0; at < table_bytes; at += page_bytes())
		munmap(table + at, (size_t)page_bytes());
}

static void map(long mib)
{
	set_table(map_touched(mib * MIB), mib);
}

static void unmap(long unused)
{
	(void)unused;
	require(munmap(table, (size_t)table_bytes) == 0, "munmap");
}

static void write_first(long mib)
{
	write_every(page_bytes(), 0, mib * MIB);
}

static void small_blocks(long mib)
{
	for (long i = 0; i < mib * MIB / BLOCK_BYTES; i++)
		kept = memset(malloc(BLOCK_BYTES - sizeof(size_t)), 1,
			      BLOCK_BYTES - sizeof(size_t));
}

static void chunk(long mib)
{
	set_table(kept = malloc((size_t)(mib * MIB)), mib);
	write_first(mib);
}

static void untouched_chunk(long mib)
{
	kept = malloc((size_t)(mib * MIB));
}

static void raise_break(long mib)
{
	kept = sbrk(mib * MIB);
}

static void linger(long ms)
{
	usleep((useconds_t)ms * 1000);
}

static void *fill_arena(void *mib)
{
	small_blocks(*(long *)mib);
	return NULL;
}

static void arena(long mib)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, fill_arena, &mib) && !pthread_join(thread, NULL),
		"thread");
}

static void signal_ready(void)
{
	require(write(ready[1], "", 1) == 1, "write");
}

static void await_ready(void)
{
	char byte = 0;

	require(read(ready[0], &byte, 1) == 1, "read");
}

static void *fill_stack(void *unused)
{
	volatile char frame[STACK_MIB * MIB];

	for (long at = 0; at < (long)sizeof(frame); at += page_bytes())
		frame[at] = 1;
	signal_ready();
	pause();
	return unused;
}

static void stacks(long mib)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 2 * MIB * STACK_MIB);
	for (long i = 0; i < mib / STACK_MIB; i++) {
		require(!pthread_create(&thread, &attributes, fill_stack, NULL), "thread");
		await_ready();
	}
}

static void shared(long mib)
{
	set_table(mmap(NULL, (size_t)(mib * MIB), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
		  mib);
	write_first(mib);
}

static void memfd(long mib)
{
	require(fallocate(memfd_create("kept", 0), 0, 0, mib * MIB) == 0, "fallocate");
}

/* Reading maps the zero page, which costs only the page tables. */
static void page_tables(long mib)
{
	long span_bytes = page_bytes() / (long)sizeof(uint64_t) * page_bytes();
	long len_bytes = mib * MIB / page_bytes() * span_bytes;
	volatile char *base = map_anonymous(len_bytes, MAP_NORESERVE);

	for (long at = 0; at < len_bytes; at += span_bytes)
		(void)base[at];
}

static void map_hugetlb(long mib, int sharing)
{
	set_table(mmap(NULL, (size_t)(mib * MIB), PROT_READ | PROT_WRITE,
		       sharing | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0),
		  mib);
	write_first(mib);
}

static void hugetlb(long mib)
{
	map_hugetlb(mib, MAP_PRIVATE);
}

static void shared_hugetlb(long mib)
{
	map_hugetlb(mib, MAP_SHARED);
}

static void page_out(long mib)
{
	require(madvise(table, (size_t)(mib * MIB), MADV_PAGEOUT) == 0, "madvise");
}

/* It writes one byte to each huge page. */
NAMED static void sparse(long mib)
{
	long huge_bytes = page_bytes() / (long)sizeof(uint64_t) * page_bytes();
	char *base = mmap(NULL, (size_t)(mib * MIB + huge_bytes), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	set_table(base, mib);
	table += -(uintptr_t)base % (uintptr_t)huge_bytes;
	madvise(table, (size_t)table_bytes, MADV_HUGEPAGE);
	write_every(huge_bytes, 0, table_bytes);
}

static void clear(long unused)
{
	(void)unused;
	memset(table, 0, (size_t)table_bytes);
}

static void no_huge_pages(long unused)
{
	(void)unused;
	require(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0, "prctl");
}

static void undumpable(long unused)
{
	(void)unused;
	require(prctl(PR_SET_DUMPABLE, 0) == 0, "prctl");
}

NAMED static void map_file(long mib)
{
	set_table(
		mmap(NULL, (size_t)(mib * MIB), PROT_READ, MAP_PRIVATE, open("data", O_RDONLY), 0),
		mib);
	read_table(0);
}

static void wait_for_test(long unused)
{
	(void)unused;
	say("pid", getpid());
	await_word();
}

static void run_steps(void);

/* Each child takes its steps, and then stays until `reap` or the end of its parent. */
static void fork_children(long count)
{
	require(release[1] || pipe2(release, O_CLOEXEC) == 0, "pipe");
	for (long i = 0; i < count; i++) {
		char byte = 0;

		if (fork() != 0) {
			await_ready();
			continue;
		}

		int parent_ready = ready[1];
		int parent_release = release[0];

		close(release[1]);
		release[1] = 0;
		require(pipe(ready) == 0, "pipe");
		run_steps();
		ready[1] = parent_ready;
		signal_ready();
		_exit(read(parent_release, &byte, 1) != 0);
	}
	for (int depth = 1; depth; next_step++)
		depth += !strncmp(*next_step, "fork", 4) - !strcmp(*next_step, "end");
}

static void reap(long unused)
{
	(void)unused;
	close(release[1]);
	release[1] = 0;
	while (wait(NULL) > 0)
		;
}

/* The child goes on, as a daemon's does; the first process waits, having executed. */
static void hand_over(long unused)
{
	int done[2];
	char byte = 0;

	(void)unused;
	require(pipe2(done, O_CLOEXEC) == 0, "pipe");
	if (fork() != 0)
		require(execl("/proc/self/exe", "needs", "reap", NULL) == 0, "exec");
	close(done[1]);
	require(read(done[0], &byte, 1) == 0, "read");
}

/* Children that share everything come and go, in every way, and none adds to the need. */
static void churn(long count)
{
	for (long i = 0; i < count; i++) {
		if (fork() == 0) {
			if (i % 3 == 1)
				unmap(0);
			if (i % 3 == 2)
				execl("/proc/self/exe", "needs", NULL);
			_exit(0);
		}
		if (i >= 3)
			wait(NULL);
	}
	while (wait(NULL) > 0)
		;
}

static const struct {
	const char *name;
	void (*take)(long number);
} steps[] = {
	{ "map", map },
	{ "unmap", unmap },
	{ "write", write_first },
	{ "read", read_table },
	{ "clear", clear },
	{ "blocks", small_blocks },
	{ "chunk", chunk },
	{ "untouched-chunk", untouched_chunk },
	{ "raise-break", raise_break },
	{ "linger", linger },
	{ "arena", arena },
	{ "stacks", stacks },
	{ "shared", shared },
	{ "memfd", memfd },
	{ "page-tables", page_tables },
	{ "hugetlb", hugetlb },
	{ "shared-hugetlb", shared_hugetlb },
	{ "page-out", page_out },
	{ "sparse", sparse },
	{ "no-huge-pages", no_huge_pages },
	{ "undumpable", undumpable },
	{ "file", map_file },
	{ "wait", wait_for_test },
	{ "fork", fork_children },
	{ "reap", reap },
	{ "hand-over", hand_over },
	{ "churn", churn },
	{ "scatter", scatter },
	{ "trickle", trickle },
};

static void run_steps(void)
{
	while (*next_step && strcmp(*next_step, "end") != 0) {
		char *name = *next_step++;
		char *number = strchrnul(name, '=');
		size_t len = (size_t)(number - name);
		size_t row = 0;

		while (strlen(steps[row].name) != len || strncmp(steps[row].name, name, len) != 0)
			require(++row < sizeof(steps) / sizeof(*steps), name);
		steps[row].take(*number ? strtol(number + 1, NULL, 10) : 0);
	}
}

int main(int argc, char **argv)
{
	(void)argc;
	require(pipe(ready) == 0, "pipe");
	next_step = argv + 1;
	run_steps();
	return 0;
}

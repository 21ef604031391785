/*
 * random_maps SEED THREADS STEPS: overlapping, partial, moving and failing calls. The threads share
 * one pool of addresses and never touch the memory, so any of them may undo what another did.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "workload.h"

enum {
	POOL = 64,
	MAX_PAGES = 96,
	MAX_THREADS = 8
};

struct range {
	char *base;
	long pages;
};

static struct range pool[POOL];
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static atomic_long by_map, by_fixed, by_grow, by_move, by_file, by_shm, by_brk, failures;
static _Thread_local uint64_t state;
static long page, steps, seed, first_break;
static int file;

static long pick(long bound)
{
	state = state * 6364136223846793005U + 1442695040888963407U;
	return (long)(state >> 33) % bound;
}

static int any_access(void)
{
	static const int choices[] = { PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE };

	return choices[pick(3)];
}

/* Part of a range that was once ours; it may have holes by now. */
static struct range any_part(void)
{
	pthread_mutex_lock(&pool_lock);

	struct range range = pool[pick(POOL)];

	pthread_mutex_unlock(&pool_lock);
	if (pick(3)) {
		long skip = pick(range.pages);

		range = (struct range){ range.base + skip * page, 1 + pick(range.pages - skip) };
	}
	return range;
}

/* Lengths need not be whole pages. */
static size_t ragged(long pages)
{
	return (size_t)(pages * page - (pick(2) ? pick(page) : 0));
}

static void keep(char *base, long pages, atomic_long *sum)
{
	if (base == MAP_FAILED) {
		failures++;
		return;
	}
	*sum += pages * page;
	pthread_mutex_lock(&pool_lock);
	pool[pick(POOL)] = (struct range){ base, pages };
	pthread_mutex_unlock(&pool_lock);
}

NAMED static void do_map(void)
{
	long pages = 1 + pick(MAX_PAGES);

	keep(mmap(NULL, ragged(pages), any_access(), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), pages,
	     &by_map);
}

NAMED static void do_fixed(void)
{
	struct range part = any_part();

	keep(mmap(part.base, ragged(part.pages), any_access(),
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
	     part.pages, &by_fixed);
}

NAMED static void do_file(void)
{
	long pages = 1 + pick(MAX_PAGES);

	/* The file is read-only, so a shared, writable mapping fails, and so will mprotect. */
	keep(mmap(NULL, ragged(pages), any_access(), pick(2) ? MAP_SHARED : MAP_PRIVATE, file, 0),
	     pages, &by_file);
}

NAMED static void do_grow(struct range from, struct range to, int flags)
{
	keep(mremap(from.base, (size_t)(from.pages * page), (size_t)(to.pages * page), flags,
		    to.base),
	     to.pages, &by_grow);
}

/* Any other mremap may span holes, or fail with a part moved, so its length is only a bound. */
NAMED static void do_move(struct range from, struct range to, int flags)
{
	char *base = mremap(from.base, (size_t)(from.pages * page), (size_t)(to.pages * page),
			    flags, to.base);

	if (base == MAP_FAILED && flags & MREMAP_FIXED)
		by_move += to.pages * page;
	keep(base, to.pages, &by_move);
}

static void do_remap(void)
{
	static const int choices[] = { 0, MREMAP_MAYMOVE, MREMAP_MAYMOVE | MREMAP_FIXED,
				       MREMAP_MAYMOVE | MREMAP_DONTUNMAP };
	struct range from = any_part();
	struct range to = any_part();
	int flags = choices[pick(4)];
	long pages = flags & MREMAP_DONTUNMAP ? from.pages
		     : flags & MREMAP_FIXED   ? to.pages
					      : 1 + pick(MAX_PAGES);

	to = (struct range){ flags & MREMAP_FIXED ? to.base : NULL, pages };
	(pages > from.pages ? do_grow : do_move)(from, to, flags);
}

NAMED static void do_shm(void)
{
	long pages = 1 + pick(MAX_PAGES);
	int id = shmget(IPC_PRIVATE, (size_t)(pages * page), 0600);
	char *base = id < 0 ? MAP_FAILED : shmat(id, NULL, 0);

	shmctl(id, IPC_RMID, NULL);
	keep(base, pages, &by_shm);
	if (base != MAP_FAILED && pick(2))
		shmdt(base);
}

NAMED static void do_brk(void)
{
	long before = syscall(SYS_brk, 0);
	long after = syscall(SYS_brk, pick(8) ? first_break + pick(MAX_PAGES * page) : -page);

	if (after > before)
		by_brk += ((after + page - 1) / page - (before + page - 1) / page) * page;
}

static void do_refused(void)
{
	struct range part = any_part();

	require(munmap(part.base + 1, (size_t)page) != 0 && munmap(part.base, 0) != 0, "munmap");
	require(mmap(NULL, SIZE_MAX / 2, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
			MAP_FAILED,
		"mmap");
	require(mmap(part.base, (size_t)page, PROT_READ, MAP_PRIVATE | MAP_FIXED, -1, 0) ==
			MAP_FAILED,
		"mmap");
	failures += 4;
}

static void step(long thread)
{
	struct range part = any_part();
	long choice = pick(20);

	if (choice < 4)
		do_map();
	else if (choice < 10)
		munmap(part.base, ragged(part.pages));
	else if (choice < 13)
		failures += mprotect(part.base, ragged(part.pages), any_access()) != 0;
	else if (choice < 16)
		do_remap();
	else if (choice == 16)
		do_fixed();
	else if (choice == 17)
		(pick(4) ? do_file : do_shm)();
	else if (choice == 18)
		do_refused();
	else if (!thread)
		do_brk();
}

static void *work(void *thread)
{
	state = (uint64_t)(seed * MAX_THREADS + (long)thread);
	pthread_barrier_wait(&barrier);
	if (!thread) {
		for (int i = 0; i < POOL; i++) {
			while (!pool[i].base)
				do_map();
		}
	}
	pthread_barrier_wait(&barrier);
	for (long i = 0; i < steps; i++)
		step((long)thread);
	pthread_barrier_wait(&barrier);
	if (thread)
		pause();
	return NULL;
}

static void say_maps(void)
{
	static char text[8 * MIB];
	int fd = open("/proc/self/maps", O_RDONLY);
	long writable = 0;
	long heap = 0;
	char *end = text;

	for (ssize_t got = 1; got > 0; end += got)
		got = read(fd, end, (size_t)(text + sizeof(text) - 1 - end));
	for (char *rest = text, *line; *(line = strsep(&rest, "\n"));) {
		long start = (long)strtoul(line, &line, 16);
		long len = (long)strtoul(line + 1, &line, 16) - start;

		writable += line[2] == 'w' ? len : 0;
		heap += strstr(line, "[heap]") ? len : 0;
	}
	say("writable", writable);
	say("heap", heap);
}

int main(int argc, char **argv)
{
	require(argc == 4, "usage");
	seed = strtol(argv[1], NULL, 10);
	steps = strtol(argv[3], NULL, 10);
	page = sysconf(_SC_PAGESIZE);
	file = open(argv[0], O_RDONLY);

	long threads = strtol(argv[2], NULL, 10);
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, (unsigned)threads);
	for (long i = 1; i < threads; i++)
		require(pthread_create(&thread, NULL, work, (void *)i) == 0, "pthread_create");
	first_break = syscall(SYS_brk, 0);
	work(NULL);
	say_maps();
	say("do_map", by_map);
	say("do_fixed", by_fixed);
	say("do_grow", by_grow);
	say("do_move", by_move);
	say("do_file", by_file);
	say("do_shm", by_shm);
	say("do_brk", by_brk);
	say("failures", failures);
	say("VmSize", status_bytes("VmSize:"));
	say("VmPeak", status_bytes("VmPeak:"));
	_exit(0);
}

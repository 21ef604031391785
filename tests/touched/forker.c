/*
 * Fills a table, forks, and has one side write to it. Each writer says by how much its
 * Private_Dirty grew. It says "ready" and reads a byte before the writes, and again after them.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))
#define TABLE_BYTES (48 << 20)

static volatile char *table;
static size_t page_bytes;
static int go[2], done[2], stay[2];

static long private_dirty_bytes(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	char line[256];
	long kib = 0;

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, "Private_Dirty:", 14))
			kib = strtol(line + 14, NULL, 10);
	if (file)
		fclose(file);
	return kib * 1024;
}

static NAMED void count_references(void)
{
	for (size_t at = 0; at < TABLE_BYTES / 4 * 3; at += page_bytes)
		table[at]++;
}

static NAMED void mark(void)
{
	for (size_t at = TABLE_BYTES / 4 * 3; at < TABLE_BYTES; at += page_bytes)
		table[at] = 2;
}

static void write_all(void)
{
	count_references();
	mark();
}

/* Half of the pages, in no order. */
static NAMED void update_keys(void)
{
	size_t count = TABLE_BYTES / page_bytes;

	for (size_t i = 0; i < count / 2; i++)
		table[i * 1031 % count * page_bytes] = 3;
}

static volatile char *map_table(void)
{
	char *pages =
		mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		exit(99);
	madvise(pages, TABLE_BYTES, MADV_NOHUGEPAGE);
	return memset(pages, 1, TABLE_BYTES);
}

static NAMED void read_and_allocate(void)
{
	for (size_t at = 0; at < TABLE_BYTES; at += page_bytes)
		(void)table[at];
	map_table();
}

static long measure(void (*work)(void))
{
	long before = private_dirty_bytes();

	work();
	return private_dirty_bytes() - before;
}

static void say_ready(long bytes)
{
	printf("ready %ld\n", bytes);
	fflush(stdout);
	getchar();
}

/* It works when it is told to, and ends when the parent closes `stay`. */
static void start_child(void (*work)(void))
{
	char byte = 0;

	if (fork())
		return;
	close(stay[1]);
	if (work && read(go[0], &byte, 1) == 1) {
		long bytes = measure(work);

		if (write(done[1], &bytes, sizeof(bytes)) != sizeof(bytes))
			_exit(99);
	}
	_exit((int)read(stay[0], &byte, 1));
}

static long run_workers(int count, void (*work)(void))
{
	long sum = 0;

	for (int i = 0; i < count; i++)
		start_child(work);
	say_ready(0);
	for (long bytes = 0; count--; sum += bytes)
		if (write(go[1], "", 1) != 1 || read(done[0], &bytes, sizeof(bytes)) <= 0)
			exit(99);
	return sum;
}

static void end_children(void)
{
	close(stay[1]);
	while (wait(NULL) > 0)
		;
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	long bytes = 0;

	page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	if (!*scene || pipe(go) != 0 || pipe(done) != 0 || pipe(stay) != 0)
		return 99;
	table = map_table();
	if (!strcmp(scene, "workers")) {
		bytes = run_workers(3, write_all);
	} else if (!strcmp(scene, "readers")) {
		bytes = run_workers(2, read_and_allocate);
	} else if (!strcmp(scene, "save")) {
		start_child(NULL);
		say_ready(0);
		bytes = measure(update_keys);
	} else if (!strcmp(scene, "exec")) {
		if (!fork())
			_exit(execl(argv[0], argv[0], (char *)NULL));
		wait(NULL);
		write_all();
	} else if (!strcmp(scene, "ended")) {
		run_workers(1, mark);
		end_children();
		count_references();
	}
	say_ready(bytes);
	end_children();
	return 0;
}

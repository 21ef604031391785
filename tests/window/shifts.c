/*
 * shifts acts: a large burst, a leak with a small burst, and a clean-up. After each it maps a
 * number of pages that nothing else does, by which a test finds that instant in the log.
 * shifts turns: allocates, frees and maps in turn, without a pause.
 * shifts steady: leaks and churns until its input ends, and says when a second has passed.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define MIB ((size_t)1 << 20)

enum {
	TABLE_COUNT = 50,
	TABLE_BYTES = 3000,
	TICKET_COUNT = 400,
	TICKET_BYTES = 700,
	FIRST_MARK_PAGES = 71,
	TURNS = 200,
	ROUND_MS = 5,
	ROUNDS_OF_A_SECOND = 1000 / ROUND_MS
};

static void *volatile tables[TABLE_COUNT];
static void *volatile last;

static void *filled(size_t bytes)
{
	void *block = malloc(bytes);

	if (!block)
		exit(99);
	last = memset(block, 1, bytes);
	return last;
}

static APART void load_table(size_t index)
{
	tables[index] = filled(TABLE_BYTES);
}

static APART void import_all(void)
{
	free(filled(24 * MIB));
	last = NULL;
}

static APART void render(size_t bytes)
{
	free(filled(bytes));
	last = NULL;
}

static APART void keep_ticket(void)
{
	filled(TICKET_BYTES);
	last = NULL;
}

static void map_mark(size_t number)
{
	size_t bytes = (FIRST_MARK_PAGES + number) * (size_t)sysconf(_SC_PAGESIZE);

	if (mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		exit(99);
}

static void mark(size_t number)
{
	map_mark(number);
	usleep(ROUND_MS * 1000);
}

static void take_turns(void)
{
	for (size_t i = 0; i < TURNS; i++) {
		render(TICKET_BYTES);
		map_mark(0);
	}
}

static void play_acts(void)
{
	for (size_t i = 0; i < TABLE_COUNT; i++)
		load_table(i);
	import_all();
	mark(0);
	for (size_t i = 0; i < TICKET_COUNT; i++)
		keep_ticket();
	render(6 * MIB);
	for (size_t i = 0; i < TABLE_COUNT / 5; i++)
		free(tables[i]);
	mark(1);
	render(12 * MIB);
	keep_ticket();
	mark(2);
}

static void work_steadily(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	puts("ready 1");
	for (size_t round = 1; !fflush(stdout) && !poll(&input, 1, ROUND_MS); round++) {
		keep_ticket();
		render(round % 7 * MIB / 4 + 1);
		if (round == ROUNDS_OF_A_SECOND)
			puts("second 1");
	}
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "steady"))
		work_steadily();
	else if (argc > 1 && !strcmp(argv[1], "turns"))
		take_turns();
	else
		play_acts();
	return 0;
}

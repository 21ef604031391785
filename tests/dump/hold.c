/*
 * hold PID|CORE: takes a dump, answers questions about it, and frees it at the end of its input.
 * hold PID again: takes and frees dumps until it is killed.
 */
#include <inttypes.h>
#include <string.h>

#include "inspect/dump/dump.h"
#include "unwind/code.h"

static struct mw_stacks *stacks;

static void print_warning(struct mw_sink *sink, const struct mw_event *event)
{
	(void)sink;
	if (event->kind == MW_EV_WARNING)
		fprintf(stderr, "%s\n", mw_stacks_string(stacks, event->detail));
}

static struct mw_dump *take(const struct mw_feed *feed, struct mw_modules *modules,
			    const char *what)
{
	struct mw_dump *dump = NULL;
	struct mw_error *error =
		strchr(what, '/')
			? mw_dump_open_core(feed, modules, what, NULL, &dump)
			: mw_dump_take(feed, modules, (pid_t)strtol(what, NULL, 10), &dump);

	if (error) {
		mw_error_report(error, stderr);
		_exit(2);
	}
	return dump;
}

static uint64_t data_word(const struct mw_dump *dump, uint64_t addr)
{
	uint64_t word = 1;

	mw_dump_read(dump, (struct mw_range){ addr, addr + sizeof(word) }, &word);
	return word;
}

static uint64_t any_word(const struct mw_dump *dump, uint64_t addr)
{
	uint64_t word = 0;

	mw_memory_read(dump->memory, addr, &word, sizeof(word));
	return word;
}

static uint64_t count_in_registers(const struct mw_dump *dump, uint64_t value)
{
	uint64_t count = 0;

	for (size_t i = 0; i < dump->threads.count; i++)
		for (size_t k = 0; k < dump->threads.items[i].words.count; k++)
			count += dump->threads.items[i].words.items[k] == value;
	return count;
}

static uint64_t thread_pointer(const struct mw_dump *dump, uint64_t index)
{
	return dump->threads.items[index].thread_pointer;
}

static uint64_t most_frames(const struct mw_dump *dump, uint64_t unused)
{
	mw_unwound_frames frames = { 0 };
	uint64_t most = 0;

	(void)unused;
	for (size_t i = 0; i < dump->threads.count; i++) {
		mw_dump_unwind(dump, &dump->threads.items[i], &frames);
		most = MW_MAX(most, frames.count);
	}
	MW_VEC_FREE(&frames);
	return most;
}

static uint64_t is_missing(const struct mw_dump *dump, uint64_t addr)
{
	for (size_t i = 0; i < dump->missing.count; i++)
		if (dump->missing.items[i].start <= addr && addr < dump->missing.items[i].end)
			return true;
	return false;
}

static uint64_t is_sound(const struct mw_dump *dump, uint64_t unused)
{
	struct mw_error *error = mw_dump_check(dump);
	bool sound = !error;

	(void)unused;
	if (error)
		mw_error_report(error, stderr);
	return sound;
}

static const struct {
	const char *name;
	uint64_t (*answer)(const struct mw_dump *dump, uint64_t argument);
} questions[] = {
	{ "data", data_word },     { "word", any_word },      { "registers", count_in_registers },
	{ "tls", thread_pointer }, { "frames", most_frames }, { "missing", is_missing },
	{ "sound", is_sound },
};

int main(int argc, char **argv)
{
	struct mw_sink sink = { print_warning };
	const struct mw_feed feed = { .sink = &sink, .stacks = stacks = mw_stacks_new() };
	struct mw_modules *modules = mw_modules_new(&feed, 8);
	struct mw_dump *dump = take(&feed, modules, argv[1]);
	char line[80];

	setlinebuf(stdout);
	printf("method %d\nthreads %zu\n", (int)dump->method, dump->threads.count);
	while (argc > 2) { /* NOLINT(bugprone-infinite-loop): until it is killed. */
		mw_dump_free(dump);
		dump = take(&feed, modules, argv[1]);
	}
	while (fgets(line, sizeof(line), stdin)) {
		char *argument = line;
		const char *name = strsep(&argument, " ");

		for (size_t i = 0; i < MW_COUNT(questions); i++)
			if (!strcmp(name, questions[i].name))
				printf("%s %" PRIu64 "\n", name,
				       questions[i].answer(dump, strtoull(argument, NULL, 10)));
	}
	mw_dump_free(dump);
	mw_modules_free(modules);
	mw_stacks_free(stacks);
	return 0;
}

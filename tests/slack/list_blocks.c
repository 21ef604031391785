/* list_blocks PID: prints the layout of a process's heap as JSON, with every block. */
#include <inttypes.h>
#include <stdio.h>

#include "inspect/allocators/layout.h"

static void print_block(void *context, uint64_t addr, uint64_t size_bytes)
{
	const char **separator = context;

	printf("%s[%" PRIu64 ",%" PRIu64 "]", *separator, addr, size_bytes);
	*separator = ",";
}

static void print_layout(const struct mw_heap_layout *layout)
{
	struct mw_arena_figures total = mw_heap_layout_total(layout);
	const char *separator = "";

	printf("\"pins\":[");
	for (size_t i = 0; i < layout->pins.count; i++)
		print_block((void *)&separator, layout->pins.items[i].addr,
			    layout->pins.items[i].pinned_bytes);
	separator = "";
	printf("],\"own\":[");
	for (size_t i = 0; i < layout->own.count; i++)
		print_block((void *)&separator, layout->own.items[i].start,
			    layout->own.items[i].end);
	printf("],\"allocator\":\"%s\",\"beside\":\"%s\",\"walked\":%d,\"partial\":%d,\"arenas\":%zu,",
	       layout->allocator ? layout->allocator : "", layout->beside ? layout->beside : "",
	       layout->is_walked, layout->is_partial, layout->arenas.count);
	printf("\"in_use\":%" PRIu64 ",\"count\":%" PRIu64 ",\"mapped_count\":%" PRIu64
	       ",\"free\":%" PRIu64 ",\"free_resident\":%" PRIu64 ",\"trimmable\":%" PRIu64
	       ",\"cached\":%" PRIu64,
	       total.in_use_bytes, total.count, layout->mapped.count, total.free_bytes,
	       total.free_resident_bytes, total.trimmable_bytes, layout->cached_bytes);
}

static struct mw_feed feed;

static void print_warning(struct mw_sink *sink, const struct mw_event *event)
{
	(void)sink;
	if (event->kind == MW_EV_WARNING)
		fprintf(stderr, "%s\n", mw_stacks_string(feed.stacks, event->detail));
}

int main(int argc, char **argv)
{
	static struct mw_sink sink = { .take = print_warning };
	struct mw_heap_layout layout;
	struct mw_dump *dump = NULL;
	const char *separator = "";

	if (argc != 2)
		return 2;
	feed = (struct mw_feed){ .sink = &sink, .stacks = mw_stacks_new() };

	struct mw_modules *modules = mw_modules_new(&feed, 16);
	struct mw_error *error =
		mw_dump_take(&feed, modules, (pid_t)strtol(argv[1], NULL, 10), &dump);

	if (error) {
		fprintf(stderr, "%s\n", error->what);
		return 1;
	}
	printf("{\"blocks\":[");
	mw_heap_layout_read(dump, &feed, NULL, print_block, (void *)&separator, &layout);
	printf("],");
	print_layout(&layout);
	puts("}");
	mw_heap_layout_release(&layout);
	mw_dump_free(dump);
	mw_modules_free(modules);
	mw_stacks_free(feed.stacks);
	return 0;
}

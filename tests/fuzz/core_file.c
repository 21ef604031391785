/* A core file goes the whole way: its threads are unwound, and its heap is read. */
#include <sys/mman.h>

#include "inspect/contents.h"
#include "targets.h"

#define REPEATS 8 /* Inputs are too short to fill several segments. */

static void ignore(struct mw_sink *sink, const struct mw_event *event)
{
	(void)sink, (void)event;
}

static void use(const struct mw_feed *feed, const struct mw_dump *dump)
{
	mw_unwound_frames frames = { 0 };
	struct mw_contents contents;

	for (size_t i = 0; i < dump->threads.count; i++)
		mw_dump_unwind(dump, &dump->threads.items[i], &frames);
	MW_VEC_FREE(&frames);
	if (mw_contents_read(dump, feed, true, NULL, &contents))
		mw_dump_send_kinds(feed, dump, &contents.layout.own);
	mw_contents_release(&contents);
}

void fuzz_core_file(struct mw_bytes input)
{
	struct mw_sink sink = { ignore };
	const struct mw_feed feed = { .sink = &sink, .stacks = mw_stacks_new() };
	struct mw_modules *modules = mw_modules_new(&feed, 16);
	MW_CLOSED int fd = memfd_create("core", MFD_CLOEXEC);
	MW_FREED char *path = mw_format("/proc/self/fd/%d", fd);
	struct mw_dump *dump = NULL;

	for (int i = 0; i < REPEATS; i++)
		if (write(fd, input.data, input.len) != (ssize_t)input.len)
			abort();
	mw_error_free(mw_dump_open_core(&feed, modules, path, NULL, &dump));
	if (dump)
		use(&feed, dump);
	mw_dump_free(dump);
	mw_modules_free(modules);
	mw_stacks_free(feed.stacks);
}

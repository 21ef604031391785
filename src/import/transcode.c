#include "import/transcode.h"

#include <errno.h>
#include <fcntl.h>

#include "core/blocks.h"
#include "record/writer.h"
#include "util/temp_file.h"

static struct mw_error *play(mw_part_opener *open_part, void *context, struct mw_stacks *stacks,
			     struct mw_sink *sink)
{
	struct mw_blocks *blocks = mw_blocks_new(stacks, NULL, sink);
	struct mw_feed feed = { .sink = mw_blocks_sink(blocks), .stacks = stacks };
	struct mw_source *source = NULL;
	struct mw_error *error = open_part(context, &feed, &source);

	while (!error && !source->done)
		error = source->step(source, UINT64_MAX);
	mw_source_free(source);
	mw_blocks_free(blocks);
	return error;
}

static struct mw_error *record(int fd, mw_part_opener *open_part, void *context, bool addresses)
{
	MW_SCOPED(mw_stacks) stacks = mw_stacks_new();
	MW_SCOPED(mw_names) names = mw_names_new(stacks, NULL, NULL);
	struct mw_recorder *recorder = NULL;
	struct mw_error *error =
		mw_recorder_new(fd, "a temporary file", names, addresses, false, &recorder);

	if (error)
		return error;
	error = play(open_part, context, stacks, mw_recorder_sink(recorder));

	struct mw_error *closing = mw_recorder_close(recorder);

	if (!error)
		return closing;
	mw_error_free(closing);
	return error;
}

static int duplicate(int fd)
{
	return fd >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
}

struct mw_error *mw_transcode(const char *name, mw_part_opener *open_part, void *context,
			      bool addresses, struct mw_input **recording)
{
	MW_CLOSED int file = mw_temp_file();
	int fd = duplicate(file);

	if (fd >= 0) {
		struct mw_error *error = record(fd, open_part, context, addresses);

		if (error)
			return error;
		fd = lseek(file, 0, SEEK_SET) == 0 ? duplicate(file) : -1;
	}
	if (fd < 0)
		return mw_error_new(errno, "set TMPDIR to a folder that you can write to",
				    "cannot make a temporary file to merge %s", name);
	return mw_input_open_fd(name, fd, recording);
}

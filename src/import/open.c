#include "import/open.h"

#include <sys/resource.h>

#include "import/chatty.h"
#include "import/json.h"
#include "import/memdump.h"
#include "import/recognise.h"
#include "import/strace.h"
#include "import/transcode.h"
#include "record/replay.h"
#include "util/vec.h"

/* One of the files that the user named. */
struct input {
	const char *path;
	struct mw_stream
		*stream; /* NULL for a file of an `strace -ff` set, which is opened again. */
	struct mw_file_format format;
	size_t stem_len; /* What the paths of its set have in common. */
};

static struct mw_error *read_stream(void *stream, void *buffer, size_t wanted_bytes,
				    size_t *got_bytes)
{
	struct mw_bytes bytes;
	struct mw_error *error = mw_stream_peek(stream, 1, &bytes);

	*got_bytes = MW_MIN(bytes.len, wanted_bytes);
	memcpy(buffer, bytes.data, *got_bytes);
	mw_stream_skip(stream, *got_bytes);
	return error;
}

static void close_stream(void *stream)
{
	mw_stream_free(stream);
}

static struct mw_stream *take_stream(struct input *input)
{
	struct mw_stream *stream = input->stream;

	input->stream = NULL;
	return stream;
}

static struct mw_error *open_recordings(struct input *inputs, size_t count,
					const struct mw_import_options *options,
					const struct mw_feed *feed, struct mw_source **source)
{
	MW_FREED struct mw_replay_input *parts = mw_alloc(count, sizeof(*parts));

	for (size_t i = 0; i < count; i++) {
		struct mw_stream *stream = take_stream(&inputs[i]);

		parts[i] = (struct mw_replay_input){ mw_stream_name(stream), stream, read_stream,
						     close_stream };
	}
	return mw_replay_open(parts, count, options->needs_addresses, feed, source);
}

static struct mw_error *open_one(struct input *input, const struct mw_import_options *options,
				 const struct mw_feed *feed, struct mw_source **source)
{
	switch (input->format.kind) {
	case MW_FILE_RECORDING:
		return open_recordings(input, 1, options, feed, source);
	case MW_FILE_STRACE:
		*source = mw_strace_open(take_stream(input), feed);
		break;
	case MW_FILE_CHATTYMALLOC:
		*source = mw_chatty_open(take_stream(input), input->format.layout,
					 options->needs_addresses, feed);
		break;
	case MW_FILE_MEMDUMP:
		*source = mw_memdump_open(take_stream(input), feed);
		break;
	case MW_FILE_JSON:
		return mw_error_new(
			0, "`memwatch diff` compares JSON reports; to report again, use --record",
			"%s is JSON from its first line on, and holds no events",
			mw_stream_name(input->stream));
	}
	return NULL;
}

static struct mw_error *examine(struct input *input, const struct mw_import_options *options)
{
	struct mw_error *error = mw_recognise(input->stream, &input->format);
	enum mw_file_kind kind = input->format.kind;

	if (!error && kind == MW_FILE_MEMDUMP && options->checks_addresses)
		return mw_error_new(0, "leave --alignment and --false-sharing out",
				    "%s is a memdump, which has no addresses",
				    mw_stream_name(input->stream));
	if (error || !options->space)
		return error;
	if (kind != MW_FILE_MEMDUMP && kind != MW_FILE_RECORDING)
		return mw_error_new(0, "leave --space out", "%s is no memdump, so it has no spaces",
				    mw_stream_name(input->stream));
	return mw_memdump_check_space(options->space);
}

static bool may_be_in_set(struct input *input)
{
	return input->format.kind == MW_FILE_STRACE && !input->format.has_ids &&
	       mw_stream_is_file(input->stream) &&
	       mw_strace_id_of_path(input->path, &input->stem_len);
}

/* A merge keeps every file open, and a set those of all live threads. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* One file, or the files of one set. */
struct part {
	struct input *first;
	MW_VEC(const char *) set;
	const struct mw_import_options *options;
};

static bool in_same_set(const struct input *one, const struct input *other)
{
	return other->stem_len == one->stem_len && !strncmp(one->path, other->path, one->stem_len);
}

static size_t gather_parts(struct input *inputs, size_t count, struct part *parts)
{
	size_t part_count = 0;

	for (struct input *input = inputs; input < inputs + count; input++) {
		size_t at = input->stream ? part_count : 0;

		while (at < part_count &&
		       !(parts[at].set.count && in_same_set(parts[at].first, input)))
			at++;
		if (at == part_count)
			parts[part_count++].first = input;
		if (!input->stream)
			MW_VEC_PUSH(&parts[at].set, input->path);
	}
	return part_count;
}

static struct mw_error *open_part(void *context, const struct mw_feed *feed,
				  struct mw_source **source)
{
	struct part *part = context;

	return part->set.count ? mw_strace_open_set(part->set.items, part->set.count, feed, source)
			       : open_one(part->first, part->options, feed, source);
}

static struct mw_error *open_merge(struct part *parts, size_t count,
				   const struct mw_import_options *options,
				   const struct mw_feed *feed, struct mw_source **source)
{
	MW_FREED struct input *recordings = mw_alloc(count, sizeof(*recordings));
	struct mw_error *error = NULL;

	for (size_t i = 0; i < count && !error; i++) {
		if (parts[i].first->format.kind == MW_FILE_RECORDING)
			recordings[i].stream = take_stream(parts[i].first);
		else
			error = mw_transcode(parts[i].first->path, open_part, &parts[i],
					     options->needs_addresses, &recordings[i].stream);
	}
	if (!error)
		error = open_recordings(recordings, count, options, feed, source);
	for (size_t i = 0; i < count; i++)
		mw_stream_free(recordings[i].stream);
	return error;
}

static struct mw_error *open_inputs(struct input *inputs, size_t count,
				    const struct mw_import_options *options,
				    const struct mw_feed *feed, struct mw_source **source)
{
	MW_FREED struct part *parts = mw_alloc(count, sizeof(*parts));
	size_t part_count = gather_parts(inputs, count, parts);

	for (size_t i = 0; i < part_count; i++)
		parts[i].options = options;

	struct mw_error *error = part_count == 1
					 ? open_part(parts, feed, source)
					 : open_merge(parts, part_count, options, feed, source);

	for (size_t i = 0; i < part_count; i++)
		MW_VEC_FREE(&parts[i].set);
	return error;
}

struct mw_error *mw_import_open(const char *const *paths, size_t count,
				const struct mw_import_options *options, const struct mw_feed *feed,
				struct mw_source **source)
{
	MW_FREED struct input *inputs = mw_alloc(count, sizeof(*inputs));
	struct mw_error *error = NULL;

	if (count > 1)
		allow_many_files();
	for (size_t i = 0; i < count && !error; i++) {
		inputs[i].path = paths[i];
		error = mw_stream_open(paths[i], &inputs[i].stream);
		if (!error)
			error = examine(&inputs[i], options);
		if (!error && count > 1 && may_be_in_set(&inputs[i]))
			mw_stream_free(take_stream(&inputs[i]));
	}
	if (!error)
		error = open_inputs(inputs, count, options, feed, source);
	for (size_t i = 0; i < count; i++)
		mw_stream_free(inputs[i].stream);
	return error;
}

struct mw_error *mw_import_open_stream(struct mw_stream *stream,
				       const struct mw_import_options *options,
				       const struct mw_feed *feed, struct mw_source **source,
				       struct mw_snapshot **snapshot)
{
	struct input input = { .stream = stream };
	struct mw_error *error = examine(&input, options);

	if (!error)
		error = input.format.kind == MW_FILE_JSON
				? mw_json_report_read(stream, feed->stacks, snapshot)
				: open_one(&input, options, feed, source);
	mw_stream_free(input.stream);
	return error;
}

struct mw_error *mw_import_open_figures(const char *path, const struct mw_import_options *options,
					const struct mw_feed *feed, struct mw_source **source,
					struct mw_snapshot **snapshot)
{
	struct mw_stream *stream = NULL;
	struct mw_error *error = mw_stream_open(path, &stream);

	return error ? error : mw_import_open_stream(stream, options, feed, source, snapshot);
}

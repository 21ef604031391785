#include "import/text_file.h"

#include "import/limits.h"

static struct mw_slice trimmed(struct mw_slice line)
{
	/* Joined files have a mark in the middle too. */
	mw_slice_take(&line, MW_BYTE_ORDER_MARK);
	while (line.end > line.at && (line.end[-1] == '\r' || mw_is_blank(line.end[-1])))
		line.end--;
	return line;
}

/* A carriage return ends lines only in text that has no line feed at all. */
static char ending_of(struct mw_slice text)
{
	return !mw_slice_find_char(text, '\n') && mw_slice_find_char(text, '\r') ? '\r' : '\n';
}

bool mw_slice_take_line(struct mw_slice *text, struct mw_slice *line)
{
	const char *end = text->at;

	if (text->at == text->end)
		return false;
	while (end < text->end && *end != '\n' && *end != '\r')
		end++;
	*line = trimmed((struct mw_slice){ text->at, end });
	text->at = end < text->end ? end + 1 : end;
	return true;
}

/* Reads until the unread text holds a line end, and gives that; NULL at the end of the file. */
static struct mw_error *read_more(struct mw_text_file *lines, const char **end)
{
	size_t searched = mw_slice_len(lines->unread);

	mw_input_skip(lines->stream, lines->shown_bytes - searched);
	do {
		struct mw_bytes bytes;
		struct mw_error *error = mw_input_peek(lines->stream, searched + 1, &bytes);

		lines->unread = mw_slice_of((const char *)bytes.data, bytes.len);
		lines->shown_bytes = bytes.len;
		if (error || bytes.len == searched)
			return error;
		if (!lines->ending)
			lines->ending = ending_of(lines->unread);
		*end = memchr(bytes.data + searched, lines->ending, bytes.len - searched);
		searched = *end ? (size_t)(*end - lines->unread.at) : bytes.len;
		if (searched >= MW_MIB_BYTES(MW_LIMIT_LINE_MIB))
			return mw_error_new(0, "make the log again with a smaller strace -s",
					    "%s: line %ju is longer than %d MiB",
					    mw_input_name(lines->stream),
					    (uintmax_t)lines->number + 1, MW_LIMIT_LINE_MIB);
	} while (!*end);
	return NULL;
}

struct mw_error *mw_text_file_next(struct mw_text_file *lines, struct mw_slice *line)
{
	const char *end = lines->ending ? mw_slice_find_char(lines->unread, lines->ending) : NULL;

	if (!end) {
		struct mw_error *error = read_more(lines, &end);

		if (error)
			return error;
		lines->done = lines->unread.at == lines->unread.end;
		lines->unended = !end;
	}
	*line = trimmed((struct mw_slice){ lines->unread.at, end ? end : lines->unread.end });
	lines->unread.at = end ? end + 1 : lines->unread.end;
	lines->number += !lines->done;
	return NULL;
}

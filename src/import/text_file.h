/* The lines of a text file, whatever ends them, and a count of those that meant nothing. */
#ifndef MW_IMPORT_TEXT_FILE_H
#define MW_IMPORT_TEXT_FILE_H

#include "core/source.h"
#include "import/input.h"
#include "import/slice.h"

struct mw_text_file {
	struct mw_input *stream;
	uint64_t number; /* Of the last line, from 1. */
	bool unended;    /* The last line had no line end, so it may have been cut. */
	bool done;
	struct mw_slice unread;
	size_t shown_bytes;
	char ending;
};

/* Sets `done` in place of a line. The line is without its end and trailing blanks. */
struct mw_error *mw_text_file_next(struct mw_text_file *lines, struct mw_slice *line);

/* The same over text in memory; false at its end. */
bool mw_slice_take_line(struct mw_slice *text, struct mw_slice *line);

/* Some lines or records that were left out, and where the first was. */
struct mw_skipped {
	uint64_t count, first;
	char *file;
};

void mw_skipped_add(struct mw_skipped *skipped, const struct mw_input *stream, uint64_t number);

/* Unless there are none, warns "Skipped 3 lines WHY (the first is line 7 of FILE)." */
void mw_skipped_warn(const struct mw_skipped *skipped, const struct mw_feed *feed, const char *kind,
		     const char *unit, const char *why);
void mw_skipped_clear(struct mw_skipped *skipped);

#endif

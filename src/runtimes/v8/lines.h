/* From an offset in a function's bytecode to a line of its script. */
#ifndef MW_RUNTIMES_V8_LINES_H
#define MW_RUNTIMES_V8_LINES_H

#include "runtimes/v8/function.h"

/* Where the lines of recent scripts end. All zeros is an empty one. */
struct mw_v8_lines {
	struct mw_map scripts; /* By script_key. */
	size_t bytes;
};

void mw_v8_lines_clear(struct mw_v8_lines *lines);

/* How many lines of the source come before it; -1 if that is not known. */
int64_t mw_v8_line_index(struct mw_v8_lines *lines, struct mw_v8_heap *heap,
			 const struct mw_v8_function *function, int32_t bytecode_offset);

#endif

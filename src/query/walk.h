/* Walking the calls of a stack, and naming them. */
#ifndef MW_QUERY_WALK_H
#define MW_QUERY_WALK_H

#include "core/names.h"

/* One call of a stack. Strings are unescaped and live as long as the names; unknown is NULL. */
struct mw_stack_call {
	const char *function, *file, *module;
	uint32_t line;
	bool inlined; /* Into the next step. */
	const struct mw_frame *frame;
};

/* Goes through a stack from the innermost call outwards, inlined calls included. */
struct mw_stack_walk {
	struct mw_names *names;
	const mw_frame_id *frames;
	uint32_t at, end;
	size_t symbol;
	mw_string_id interpreter; /* If not 0, this module's native frames are left out. */
	mw_string_id lineless;    /* If not 0, this module's native frames have no file or line. */
	bool no_scripts;
	bool no_runtime_lines; /* Frames in the runtime's libraries get a name, but no file or line.
				*/
};

struct mw_stack_walk mw_stack_walk_all(struct mw_names *names, mw_stack_id stack);

/* For people: where there are frames of a script, without those of its interpreter. */
struct mw_stack_walk mw_stack_walk_folded(struct mw_names *names, mw_stack_id stack);

/* Whether the walk leaves out the frame at that position. */
bool mw_stack_walk_skips(const struct mw_stack_walk *walk, uint32_t at);

bool mw_stack_walk_next(struct mw_stack_walk *walk, struct mw_stack_call *step);

/* Its function, else "libx.so+0x1a2b", else "??". Unescaped; free it. */
char *mw_stack_call_name(const struct mw_stack_call *step);

/* The same without return type and parameters; if `terse`, templates read "<>". */
char *mw_stack_call_short_name(const struct mw_stack_call *step, bool terse);

#endif

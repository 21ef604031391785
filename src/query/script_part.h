/* Finds the user's code in a stack that has frames of a script. */
#ifndef MW_QUERY_SCRIPT_PART_H
#define MW_QUERY_SCRIPT_PART_H

#include "query/authors.h"
#include "query/walk.h"
#include "util/vec.h"

#define MW_NO_POSITION UINT32_MAX

struct mw_frame_author {
	uint8_t author; /* enum mw_author; 0 until it is asked for. */
	bool is_script, is_test, is_from_string;
};

/* By the frame's id. */
typedef MW_VEC(struct mw_frame_author) mw_frame_authors;

/* Positions in the stack. */
struct mw_script_part {
	enum mw_author author; /* The lowest in the stack. */
	uint32_t first, end;   /* From its innermost frame to its outermost. */
	uint32_t library_call; /* What `first` called, if that is a library's. */
	uint32_t test;         /* The test that is running. */
};

/* stack is a walk from mw_stack_walk_folded that has an interpreter. It starts at stack->at. */
struct mw_script_part mw_script_part_find(mw_frame_authors *authors,
					  const struct mw_stack_walk *stack);

enum mw_author mw_script_author_at(mw_frame_authors *authors, const struct mw_stack_walk *stack,
				   uint32_t at);

/* "DataFrame.merge", "json.loads", "import pandas" or "numpy", for the frame at library_call. Free
 * it. */
char *mw_script_library_call_name(struct mw_names *names, mw_frame_id frame);

#endif

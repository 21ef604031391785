/* Reads stacks for the views: tells the user's code from the runtime's. */
#ifndef MW_QUERY_FRAMES_H
#define MW_QUERY_FRAMES_H

#include "query/walk.h"

/* Remembers what it finds out about frames and stacks. For one thread at a time. */
struct mw_frames;

struct mw_frames *mw_frames_new(struct mw_names *names);
void mw_frames_free(struct mw_frames *frames);
MW_DEFINE_DROP(mw_frames)

struct mw_names *mw_frames_names(const struct mw_frames *frames);
const struct mw_stacks *mw_frames_stacks(const struct mw_frames *frames);

bool mw_frames_have_scripts(struct mw_frames *frames);

/* From now on stacks read as if they had no frames of scripts, to compare with such a run. */
void mw_frames_ignore_scripts(struct mw_frames *frames);

/* What the folded frames at the inner end of a stack were doing. */
enum mw_via {
	MW_VIA_NOTHING,
	MW_VIA_MALLOC, /* An allocator was growing its own store. */
	MW_VIA_LOADER,
	MW_VIA_THREAD /* Making a thread's stack. */
};

/* The frames [first, end) of a stack lie between its allocator's and its start-up code's. */
struct mw_user_part {
	uint32_t first, end;
	enum mw_via via;
	bool all_runtime; /* No frame is the user's; the range is the most telling one. */
	bool is_script;   /* The stack has frames of a script. */
	/* It runs under a test, with other calls of the user's between: the top calls go there
	 * next. */
	bool skips_to_test;
};

/* Reads symbol tables, but no debug information. The range is empty only if the stack is. */
struct mw_user_part mw_frames_user_part(struct mw_frames *frames, mw_stack_id stack);

#define MW_ALIKE_CALLS 3

/*
 * The positions of the user's frames that tell most: the first, and then its callers without
 * repeats, and without the nameless unless all are. Fills up to `most` and returns how many.
 */
size_t mw_frames_top_calls(struct mw_frames *frames, mw_stack_id stack, uint32_t *positions,
			   size_t most);

/* Which library function a script's line called, as "DataFrame.merge"; or NULL. Free it. */
char *mw_frames_library_call(struct mw_frames *frames, mw_stack_id stack);

/* Whether the second of the top calls is a test. */
bool mw_frames_under_test(struct mw_frames *frames, mw_stack_id stack);

/* The file of the user's innermost frame: a module, or a script's source. NULL if it has none. */
const char *mw_frames_user_file(struct mw_frames *frames, mw_stack_id stack);

/* Equal for stacks whose top calls start with the same MW_ALIKE_CALLS calls. */
uint64_t mw_frames_likeness(struct mw_frames *frames, mw_stack_id stack);

/* The function of the user's innermost frame by the symbol table alone, or NULL. */
const char *mw_frames_quick_caller(struct mw_frames *frames, mw_stack_id stack);

/*
 * The user's part alone; it also skips the runtime's calls that were inlined at its start. It gives
 * the runtime no lines, since opening libc's debug information takes longer than many a run.
 */
struct mw_stack_walk mw_stack_walk_user(struct mw_frames *frames, mw_stack_id stack);

/* The short name of the user's innermost call. It lives as long as frames. */
const char *mw_frames_caller(struct mw_frames *frames, mw_stack_id stack);

/*
 * The short name of the innermost function that the glob matches, inlined ones too; or NULL.
 * It lives until another pattern is used.
 */
const char *mw_frames_match(struct mw_frames *frames, mw_stack_id stack, const char *pattern);

struct mw_suppressions;

/* Whether one of the user's rules matches a function, file or module of the stack. */
bool mw_frames_suppressed(struct mw_frames *frames, mw_stack_id stack,
			  const struct mw_suppressions *suppressions);

/* Whether a runtime is known to keep the blocks of this stack for good. */
bool mw_frames_leftover(struct mw_frames *frames, mw_stack_id stack);

/* Whether the user's code was starting a thread. */
bool mw_frames_starts_thread(struct mw_frames *frames, mw_stack_id stack);

/* Whether the stack is that of a language runtime growing a heap that it manages itself. */
bool mw_frames_collected(struct mw_frames *frames, mw_stack_id stack);

#endif

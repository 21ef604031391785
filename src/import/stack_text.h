/* Stacks as other tools print them. */
#ifndef MW_IMPORT_STACK_TEXT_H
#define MW_IMPORT_STACK_TEXT_H

#include "core/stacks.h"
#include "import/slice.h"

/*
 * Each interns the frames, and the text itself as the stack's `text`.
 * strace: a line `MODULE(SYMBOL+0xN) [0xOFFSET]` per frame.
 */
mw_stack_id mw_stack_of_strace(struct mw_stacks *stacks, mw_string_id text);

/* memdump: `#N : 0xPC FUNCTION`, perhaps followed by a line `at FILE:LINE`. */
mw_stack_id mw_stack_of_memdump(struct mw_stacks *stacks, mw_string_id text);

#endif

/* Unwinding a thread that has run on, from what was saved of it. */
#ifndef MW_UNWIND_WALK_H
#define MW_UNWIND_WALK_H

#include "runtimes/trail.h"
#include "unwind/image.h"
#include "unwind/merge.h"
#include "unwind/rule.h"
#include "util/vec.h"

/* The rule in force at an instruction. For a return address, pass that address less one. */
struct mw_rule mw_image_rule(struct mw_image *image, uint64_t pc);

/* Where a frame stood. Its memory runs from sp up to the next frame's, if that is on its stack. */
struct mw_unwound_frame {
	uint64_t pc, sp;
	mw_frame_id frame; /* 0 in the agent, which stacks leave out. */
	bool pc_is_return; /* Else it is the instruction that runs next. */
	bool sp_is_vague;  /* Only a lower bound: a callee had no unwind table. */
};
typedef MW_VEC(struct mw_unwound_frame) mw_unwound_frames;

struct mw_walk {
	/* At least pc and the stack pointer; `known` tells which others. */
	const struct mw_regs *regs;
	bool pc_is_return; /* regs->pc is a return address, not the instruction that runs next. */

	/* Return addresses already unwound, innermost first; regs->pc comes after them. */
	const uint64_t *inner;
	size_t inner_count;

	const void *copy; /* A piece of the stack, which stood at copy_addr. */
	uint64_t copy_addr;
	size_t copy_bytes;
	pid_t tid; /* If not 0, what the copy lacks is read from this thread's memory. */

	/* If there are none, they are read from a thread whose tid and thread pointer are given. */
	struct mw_script_calls calls;

	/* May be NULL. Hears of each frame from regs->pc on, with pc as mw_image_rule takes it. */
	void (*learn)(void *context, uint64_t pc, const struct mw_rule *rule);
	void *context;

	struct mw_trail *trail; /* May be NULL. Its contents are replaced. */

	/* May be NULL. Its contents are replaced by the frames from regs->pc on, innermost first.
	 */
	mw_unwound_frames *frames;
};

mw_stack_id mw_image_walk(struct mw_image *image, const struct mw_walk *walk);

/* The stack of these return addresses, innermost first; cut at the depth limit or at garbage. */
mw_stack_id mw_image_intern(struct mw_image *image, const uint64_t *returns, size_t count);

/* The same, followed by the frames of a stack whose id may be garbage. */
mw_stack_id mw_image_intern_within(struct mw_image *image, const uint64_t *returns, size_t count,
				   mw_stack_id outer);

/* As mw_image_intern, with scripts' calls. An anchor is one more than the index of a return
 * address. */
mw_stack_id mw_image_intern_calls(struct mw_image *image, const uint64_t *returns, size_t count,
				  struct mw_script_calls calls);

#endif

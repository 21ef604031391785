/*
 * The words on which one walk of a stack depended, in the order in which it read them. While they
 * stay the same, so does the stack, and the agent need not ask for it again.
 *
 * Each function takes NULL, for a walk that keeps no trail.
 */
#ifndef MW_RUNTIMES_TRAIL_H
#define MW_RUNTIMES_TRAIL_H

#include <stdbool.h>

#include "arch/arch.h"
#include "runtimes/check.h"
#include "util/vec.h"

#define MW_TRAIL_NEAR_BYTES 4096

struct mw_trail {
	MW_VEC(struct mw_outer_check) checks;
	/* Where the frame pointer came from. Code may use it for other things, so it counts late.
	 */
	struct mw_outer_check unused_fp;
	uint64_t stack_mark; /* MW_OUTER_OTHER_STACK once the walk may have left the first. */
	bool is_incomplete;  /* The stack depends on more than these. */
	bool is_collecting;  /* After this, the words of earlier trails may stand for other things.
			      */
};

static inline void mw_trail_add(struct mw_trail *trail, uint64_t stack_addr, uint64_t value)
{
	if (trail)
		MW_VEC_PUSH(&trail->checks,
			    (struct mw_outer_check){ stack_addr | trail->stack_mark, value });
}

/* An aligned word off the stack. It must be mapped whenever all earlier words are the same. */
static inline void mw_trail_add_guard(struct mw_trail *trail, uint64_t addr, uint64_t value)
{
	if (trail)
		MW_VEC_PUSH(&trail->checks,
			    (struct mw_outer_check){ addr | MW_OUTER_OFF_STACK, value });
}

static inline void mw_trail_restore_fp(struct mw_trail *trail, uint64_t stack_addr, uint64_t fp)
{
	if (trail)
		trail->unused_fp = (struct mw_outer_check){ stack_addr | trail->stack_mark, fp };
}

/* Before the frame pointer leads to any word. */
static inline void mw_trail_use_fp(struct mw_trail *trail)
{
	if (!trail || !trail->unused_fp.addr)
		return;
	MW_VEC_PUSH(&trail->checks, trail->unused_fp);
	trail->unused_fp.addr = 0;
}

/*
 * The same where no table says that the code keeps one. Its value may then lead to another
 * mapping, which could be gone when the words are next checked.
 */
static inline void mw_trail_guess_fp(struct mw_trail *trail, const struct mw_regs *regs)
{
	const struct mw_arch *arch = regs->arch;

	mw_trail_use_fp(trail);
	if (trail &&
	    regs->dwarf[arch->dwarf_fp] - regs->dwarf[arch->dwarf_sp] > MW_TRAIL_NEAR_BYTES)
		trail->stack_mark = MW_OUTER_OTHER_STACK;
}

static inline void mw_trail_mark_incomplete(struct mw_trail *trail)
{
	if (trail)
		trail->is_incomplete = true;
}

static inline void mw_trail_mark_collecting(struct mw_trail *trail)
{
	if (trail)
		trail->is_collecting = true;
}

#endif

/* How to step from one frame to its caller, in brief. Freestanding: the agent includes it. */
#ifndef MW_UNWIND_RULE_H
#define MW_UNWIND_RULE_H

#include <stdint.h>

enum mw_rule_kind {
	MW_RULE_FULL, /* It takes other registers or expressions: see unwind/walk.h. */
	MW_RULE_SP,   /* CFA = stack pointer + cfa_offset. */
	MW_RULE_FP,   /* CFA = frame pointer + cfa_offset. */
	MW_RULE_END,  /* This frame is the outermost. */
};

/*
 * The caller's stack pointer is the CFA. Its pc is the word at CFA + ra_offset, less any
 * signature, and its frame pointer is the word at CFA + fp_offset. An offset of 0 says that the
 * value is still in its register (for the pc: the link register). A pc of 0 ends the stack.
 */
struct mw_rule {
	int32_t cfa_offset, ra_offset, fp_offset;
	uint8_t kind; /* enum mw_rule_kind */
	/*
	 * There is no unwind table: the rule comes from the instructions, or assumes a chain of
	 * frame pointers. It may lead anywhere, and with a link register the CFA is only a lower
	 * bound.
	 */
	uint8_t guessed;
	/*
	 * With MW_RULE_FULL: gcc has realigned the frame. The CFA is the word at frame pointer +
	 * cfa_offset, the caller's frame pointer is the word at this one, and ra_offset holds.
	 */
	uint8_t realigned;
	uint8_t is_script; /* With MW_RULE_FULL: a runtime steps through this frame. */
	/* The caller may be on another stack, as a goroutine is when it calls C. */
	uint8_t switches_stacks;
};

#endif

/*
 * Unwind rules for x86 code that has neither a table nor frame pointers, as musl and busybox are
 * built. The instructions are followed to the function's return, to see what they take off the
 * stack.
 */
#ifndef MW_UNWIND_FOLLOW_H
#define MW_UNWIND_FOLLOW_H

#include "arch/arch.h"
#include "symbols/file.h"
#include "unwind/rule.h"

/* For one file. NULL if its code is not x86. */
struct mw_follower *mw_follower_new(const struct mw_arch *arch, Elf *elf);
void mw_follower_free(struct mw_follower *follower);

/*
 * addr is an instruction, or the last byte of a call. False if the code gives no answer, or the
 * file has shown that the chain of frame pointers will do.
 */
bool mw_follow_code(struct mw_follower *follower, uint64_t addr, struct mw_rule *rule);

#endif

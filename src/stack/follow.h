/*
 * Unwind rules for x86 code that has neither a table nor frame pointers, as musl and busybox are
 * built. The instructions are followed to the function's return, to see what they take off the
 * stack.
 */
#ifndef MW_STACK_FOLLOW_H
#define MW_STACK_FOLLOW_H

#include "arch/arch.h"
#include "stack/file.h"
#include "stack/rule.h"

/* addr is an instruction, or the last byte of a call. False if the code gives no answer. */
bool mw_follow_code(const struct mw_arch *arch, Elf *elf, uint64_t addr, struct mw_rule *rule);

#endif

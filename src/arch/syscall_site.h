/* Whether a stopped thread was waiting in the kernel, from its code alone: a core tells no more. */
#ifndef MW_ARCH_SYSCALL_SITE_H
#define MW_ARCH_SYSCALL_SITE_H

#include "arch/arch.h"

#define MW_SYSCALL_SITE_BYTES 4

/*
 * `code` has so many bytes before the pc, and as many from it on. The pc stands after the syscall's
 * instruction, or at it if the call is to be restarted.
 */
bool mw_is_syscall_site(const struct mw_arch *arch, const uint8_t code[2 * MW_SYSCALL_SITE_BYTES]);

#endif

/* What arm64's blocking syscalls give at a signal. Its kernel hides that from a tracer. */
#ifndef MW_ARCH_RESTART_ARM_H
#define MW_ARCH_RESTART_ARM_H

#include "arch/arch.h"
#include "arch/restart.h"

/* As restart_code of struct mw_injector. */
enum mw_restart_code mw_arm_restart_code(const struct mw_regset *saved);

#endif

/* Signal trampolines that come without an unwind table: musl's, and arm64's in the vdso. */
#ifndef MW_UNWIND_SIGFRAME_H
#define MW_UNWIND_SIGFRAME_H

#include "symbols/file.h"
#include "unwind/cursor.h"

struct mw_sigframe;

/* The kind of trampoline that code starts with, or NULL. */
const struct mw_sigframe *mw_sigframe_match(const struct mw_arch *arch, struct mw_bytes code);

/* Steps to the code that the signal interrupted. */
bool mw_sigframe_step(const struct mw_sigframe *sigframe, struct mw_cursor *cursor);

#endif

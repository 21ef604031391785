/* Where a walk stands: one frame's registers, and the stack memory at hand. */
#ifndef MW_UNWIND_CURSOR_H
#define MW_UNWIND_CURSOR_H

#include <elfutils/libdw.h>
#include <string.h>

#include "arch/arch.h"
#include "runtimes/trail.h"
#include "target/memory.h"

#define MW_STACK_WINDOW_BYTES 32768

struct mw_cursor {
	struct mw_regs regs;
	bool pc_is_return;
	bool sp_is_vague; /* The stack pointer is only a lower bound. */

	const uint8_t *window;
	uint64_t window_addr, window_bytes;
	struct mw_memory memory; /* With tid 0 there is nothing but the window. */
	uint8_t *buffer;         /* MW_STACK_WINDOW_BYTES for the next window. */
	size_t fetch_bytes;      /* How much of it to fill. */
	struct mw_trail *trail;  /* May be NULL. */
};

/* Moves the window to addr. */
bool mw_cursor_fetch(struct mw_cursor *cursor, uint64_t addr);

/* Reads one word of the target, which does not go into the trail. */
static inline bool mw_cursor_peek(struct mw_cursor *cursor, uint64_t addr, uint64_t *value)
{
	size_t width = cursor->regs.arch->word_bytes;
	uint64_t into = addr - cursor->window_addr;
	uint32_t narrow = 0;

	if (into >= cursor->window_bytes || cursor->window_bytes - into < width) {
		if (!mw_cursor_fetch(cursor, addr))
			return false;
		into = 0;
	}
	if (width == sizeof(*value)) {
		memcpy(value, cursor->window + into, sizeof(*value));
	} else {
		memcpy(&narrow, cursor->window + into, sizeof(narrow));
		*value = narrow;
	}
	return true;
}

static inline bool mw_cursor_read(struct mw_cursor *cursor, uint64_t addr, uint64_t *value)
{
	const bool has_read = mw_cursor_peek(cursor, addr, value);

	if (has_read && addr % sizeof(*value) == 0)
		mw_trail_add(cursor->trail, addr, *value);
	else
		mw_trail_mark_incomplete(cursor->trail);
	return has_read;
}

static inline bool mw_regs_have(const struct mw_regs *regs, uint64_t number)
{
	return number < MW_DWARF_REGS && (regs->known >> number & 1);
}

static inline void mw_regs_put(struct mw_regs *regs, unsigned number, uint64_t value)
{
	regs->dwarf[number] = value;
	regs->known |= UINT32_C(1) << number;
}

#endif

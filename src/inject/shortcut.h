/*
 * Code in a stub that lets a call which is not sampled run on into what follows it, and so saves
 * the jumps to the agent and back. Only x86_64 has any.
 */
#ifndef MW_INJECT_SHORTCUT_H
#define MW_INJECT_SHORTCUT_H

#include <stddef.h>
#include <stdint.h>

#define MW_SHORTCUT_MAX_BYTES 144

enum mw_shortcut_kind {
	MW_SHORTCUT_NONE,
	MW_SHORTCUT_SAMPLED_MALLOC,
	MW_SHORTCUT_SAMPLED_FREE,
};

struct mw_shortcut {
	enum mw_shortcut_kind kind;
	uint64_t addr;
	uint64_t miss_pc;      /* Any other call goes there, with its first three arguments. */
	uint64_t control_addr; /* Of the agent's struct mw_control. */
};

struct mw_shortcut_code {
	size_t len_bytes; /* 0 if there is none, or if something is out of its reach. */
	size_t entry_offset;
};

struct mw_shortcut_code mw_shortcut_write(const struct mw_shortcut *shortcut,
					  uint8_t bytes[MW_SHORTCUT_MAX_BYTES]);

#endif

#include "unwind/sigframe.h"

#include "util/alloc.h"

#define CODE(bytes)                                                                                \
	{                                                                                          \
		(const uint8_t *)(bytes), sizeof(bytes) - 1                                        \
	}

/* The registers in the kernel's rt_sigframe: where they start, and their indexes in words. */
struct sigframe_layout {
	size_t offset_bytes;
	uint8_t pc;
	const uint8_t *by_dwarf; /* NULL: in DWARF's order. */
};

struct mw_sigframe {
	const struct mw_arch *arch;
	struct mw_bytes code;
	const struct sigframe_layout *layout;
};

/* After uc_flags, uc_link and uc_stack: r8 to r15, di, si, bp, bx, dx, ax, cx, sp, ip. */
static const uint8_t x86_64_indexes[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7 };
static const struct sigframe_layout x86_64_layout = { 40, 16, x86_64_indexes };

/* After siginfo, the head of ucontext and fault_address: x0 to x30, sp, pc. */
static const struct sigframe_layout aarch64_layout = { 128 + 176 + 8, 32, NULL };

/* Each loads the number of rt_sigreturn and makes the call. */
static const struct mw_sigframe sigframes[] = {
	{ &mw_arch_x86_64, CODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), &x86_64_layout },
	{ &mw_arch_x86_64, CODE("\xb8\x0f\x00\x00\x00\x0f\x05"), &x86_64_layout },
	{ &mw_arch_aarch64, CODE("\x68\x11\x80\xd2\x01\x00\x00\xd4"), &aarch64_layout },
};

const struct mw_sigframe *mw_sigframe_match(const struct mw_arch *arch, struct mw_bytes code)
{
	for (const struct mw_sigframe *at = sigframes; at < sigframes + MW_COUNT(sigframes); at++)
		if (at->arch == arch && code.len >= at->code.len &&
		    !memcmp(code.data, at->code.data, at->code.len))
			return at;
	return NULL;
}

bool mw_sigframe_step(const struct mw_sigframe *sigframe, struct mw_cursor *cursor)
{
	const struct sigframe_layout *layout = sigframe->layout;
	const struct mw_arch *arch = sigframe->arch;
	uint64_t base = cursor->regs.dwarf[arch->dwarf_sp] + layout->offset_bytes;
	uint64_t words[MW_DWARF_REGS + 1] = { 0 };

	for (size_t i = 0; i <= layout->pc; i++)
		if (!mw_cursor_read(cursor, base + i * arch->word_bytes, &words[i]))
			return false;
	for (unsigned i = 0; i < arch->dwarf_count; i++)
		mw_regs_put(&cursor->regs, i, words[layout->by_dwarf ? layout->by_dwarf[i] : i]);
	cursor->regs.pc = words[layout->pc];
	cursor->pc_is_return = false;
	cursor->sp_is_vague = false;
	return true;
}

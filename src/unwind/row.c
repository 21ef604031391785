#include "unwind/row.h"

#include "unwind/expression.h"

/* The value that a register has in the caller. */
static bool restore(struct mw_cursor *cursor, Dwarf_Frame *row, unsigned number, uint64_t cfa,
		    uint64_t *value)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	if (dwarf_frame_register(row, (int)number, room, &ops, &count) != 0)
		return false;
	/* "Undefined" counts as "unchanged": libdw's defaults for x86_64 leave out rbx. */
	if (!count) {
		*value = number < MW_DWARF_REGS ? cursor->regs.dwarf[number] : 0;
		return mw_regs_have(&cursor->regs, number);
	}
	return mw_expression_locate(cursor, ops, count, cfa, value);
}

bool mw_cursor_step_by_row(struct mw_cursor *cursor, Dwarf_Frame *row)
{
	const struct mw_arch *arch = cursor->regs.arch;
	struct mw_regs caller = { .arch = arch, .signature_mask = cursor->regs.signature_mask };
	bool is_signal = false;
	int return_column = dwarf_frame_info(row, NULL, NULL, &is_signal);
	Dwarf_Op *ops = NULL;
	size_t count = 0;
	uint64_t cfa = 0;
	uint64_t value = 0;

	if (return_column < 0 || dwarf_frame_cfa(row, &ops, &count) != 0 ||
	    !mw_expression_value(cursor, ops, count, &cfa) ||
	    !restore(cursor, row, (unsigned)return_column, cfa, &caller.pc))
		return false;
	for (unsigned number = 0; number < arch->dwarf_count; number++)
		if (number != arch->dwarf_sp && restore(cursor, row, number, cfa, &value))
			mw_regs_put(&caller, number, value);
	/* longjmp and setcontext say where the stack pointer is; elsewhere it is the CFA. */
	cursor->regs.known &= ~(UINT32_C(1) << arch->dwarf_sp);
	mw_regs_put(&caller, arch->dwarf_sp,
		    restore(cursor, row, arch->dwarf_sp, cfa, &value) ? value : cfa);
	caller.pc &= ~caller.signature_mask;
	cursor->regs = caller;
	cursor->pc_is_return = !is_signal;
	return true;
}

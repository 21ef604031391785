#include "unwind/expression.h"

#include <dwarf.h>

#include "util/alloc.h"

#define WORD_BITS 64

struct machine {
	struct mw_cursor *cursor;
	uint64_t cfa;
	uint64_t stack[32];
	size_t height;
	bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->height == MW_COUNT(machine->stack))
		machine->failed = true;
	else
		machine->stack[machine->height++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
	if (below < machine->height)
		return machine->stack[machine->height - 1 - below];
	machine->failed = true;
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	machine->height -= machine->height > 0;
	return value;
}

static uint64_t register_value(struct machine *machine, uint64_t number)
{
	const struct mw_regs *regs = &machine->cursor->regs;

	if (mw_regs_have(regs, number))
		return regs->dwarf[number];
	/* On x86 the column of the return address also stands for the pc. */
	machine->failed |= number != regs->arch->dwarf_ra || regs->arch->has_link_register;
	return regs->pc;
}

static uint64_t load(struct machine *machine, uint64_t addr)
{
	uint64_t value = 0;

	machine->failed = machine->failed || !mw_cursor_read(machine->cursor, addr, &value);
	return value;
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
	uint64_t right = pop(machine);
	uint64_t left = pop(machine);

	switch (atom) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_shl:
		return right < WORD_BITS ? left << right : 0;
	case DW_OP_shr:
		return right < WORD_BITS ? left >> right : 0;
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	case DW_OP_gt:
		return (int64_t)left > (int64_t)right;
	case DW_OP_le:
		return (int64_t)left <= (int64_t)right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	default:
		machine->failed = true;
		return 0;
	}
}

/* The value that an operation pushes. Branches are refused, so every expression ends. */
static uint64_t result(struct machine *machine, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return op->atom - DW_OP_lit0;
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return op->number;
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return register_value(machine, op->atom - DW_OP_breg0) + op->number;
	switch (op->atom) {
	case DW_OP_bregx:
		return register_value(machine, op->number) + op->number2;
	case DW_OP_regx:
		return register_value(machine, op->number);
	case DW_OP_call_frame_cfa:
		return machine->cfa;
	case DW_OP_plus_uconst:
		return pop(machine) + op->number;
	case DW_OP_deref:
		return load(machine, pop(machine));
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, op->number);
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	default:
		return combine(machine, op->atom);
	}
}

static uint64_t run(struct machine *machine, const Dwarf_Op *ops, size_t count)
{
	for (size_t i = 0; i < count && !machine->failed; i++) {
		if (ops[i].atom == DW_OP_drop)
			pop(machine);
		else if (ops[i].atom != DW_OP_nop && ops[i].atom != DW_OP_stack_value)
			push(machine, result(machine, &ops[i]));
	}
	return pop(machine);
}

bool mw_expression_value(struct mw_cursor *cursor, const Dwarf_Op *ops, size_t count,
			 uint64_t *value)
{
	struct machine machine = { .cursor = cursor };

	*value = run(&machine, ops, count);
	return !machine.failed;
}

bool mw_expression_locate(struct mw_cursor *cursor, const Dwarf_Op *ops, size_t count, uint64_t cfa,
			  uint64_t *value)
{
	struct machine machine = { .cursor = cursor, .cfa = cfa };
	uint8_t last = ops[count - 1].atom;

	*value = run(&machine, ops, count);
	if (last != DW_OP_stack_value && last != DW_OP_regx)
		*value = load(&machine, *value);
	return !machine.failed;
}

#include "heap/custom/params_location.h"

#include <dwarf.h>

static bool read_constant(const Dwarf_Op *op, struct mw_operand *operand)
{
	operand->kind = op->atom == DW_OP_addr ? MW_OPERAND_ADDRESS : MW_OPERAND_CONSTANT;
	operand->number = op->number;
	if (op->atom < DW_OP_lit0 || op->atom > DW_OP_lit31)
		return op->atom == DW_OP_addr ||
		       (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
	operand->number = op->atom - DW_OP_lit0;
	return true;
}

static bool frame_base_is_cfa(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &ops,
				 &count) == 0 &&
	       count == 1 && ops->atom == DW_OP_call_frame_cfa;
}

/* Takes only locations where a caller can have put something: others are filled by the prologue. */
static bool read_location(struct mw_function_entry *entry, const Dwarf_Op *ops, size_t count,
			  struct mw_operand *operand)
{
	if (count == 2 && ops[1].atom == DW_OP_stack_value)
		return read_constant(ops, operand);
	if (count != 1)
		return false;
	if (ops->atom == DW_OP_fbreg) {
		operand->kind = MW_OPERAND_STACK;
		operand->number = ops->number + entry->abi->return_address_bytes;
		return (int64_t)ops->number >= 0 && frame_base_is_cfa(&entry->function);
	}
	operand->kind = MW_OPERAND_REGISTER;
	operand->number = (uint64_t)ops->atom - DW_OP_reg0;
	return mw_abi_passes_in(entry->abi, operand->number);
}

/* Returns how many operations there are; 0 if its location on entry is not given. */
static size_t entry_location(struct mw_function_entry *entry, Dwarf_Die *parameter, Dwarf_Op **ops)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;
	size_t count;

	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return 0;
	/* An empty range counts: it holds the value before a first statement that needs no code. */
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&attribute, at, &base, &start, &end, ops, &count)) > 0;)
		if (start == entry->addr || (start < entry->addr && entry->addr < end))
			return count;
	return 0;
}

bool mw_location_read(struct mw_function_entry *entry, Dwarf_Die *parameter,
		      struct mw_operand *operand)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;

	operand->kind = MW_OPERAND_CONSTANT;
	if (dwarf_attr_integrate(parameter, DW_AT_const_value, &attribute))
		return dwarf_formudata(&attribute, &operand->number) == 0;

	size_t count = entry_location(entry, parameter, &ops);

	return count && read_location(entry, ops, count, operand);
}

bool mw_location_is_list(Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;

	return dwarf_attr(parameter, DW_AT_location, &attribute) &&
	       dwarf_formblock(&attribute, &block) != 0;
}

bool mw_location_is_passed(struct mw_function_entry *entry, Dwarf_Die *parameter)
{
	Dwarf_Op *ops;
	size_t count = entry_location(entry, parameter, &ops);
	struct mw_operand constant;

	return count &&
	       !(ops[count - 1].atom == DW_OP_stack_value && read_constant(ops, &constant));
}

/* Where debug information says that a parameter is, at its function's first instruction. */
#ifndef MW_HEAP_CUSTOM_PARAMS_LOCATION_H
#define MW_HEAP_CUSTOM_PARAMS_LOCATION_H

#include <elfutils/libdw.h>

#include "arch/calls.h"

enum mw_operand_kind {
	MW_OPERAND_CONSTANT,
	MW_OPERAND_ADDRESS,  /* A constant in the ELF file's addresses: add the module's bias. */
	MW_OPERAND_REGISTER, /* One that passes arguments, by DWARF number. */
	MW_OPERAND_STACK,    /* Bytes above the stack pointer. */
};

struct mw_operand {
	enum mw_operand_kind kind;
	uint64_t number;
	uint8_t width_bytes;
	bool is_signed;
};

struct mw_function_entry {
	const struct mw_abi *abi;
	Dwarf_Die function;
	uint64_t addr;
};

/* Sets the operand's kind and number; false if it is not said, or is nowhere that a hook reads. */
bool mw_location_read(struct mw_function_entry *entry, Dwarf_Die *parameter,
		      struct mw_operand *operand);

/* Whether it has a value on entry that the caller can have given: one that is no constant. */
bool mw_location_is_passed(struct mw_function_entry *entry, Dwarf_Die *parameter);

/* Only a location list is sure to be true before the prologue has run. */
bool mw_location_is_list(Dwarf_Die *parameter);

#endif

/* Where a call's arguments are at the callee's first instruction, by each processor's ABI. */
#ifndef MW_ARCH_CALLS_H
#define MW_ARCH_CALLS_H

#include <stdbool.h>
#include <stdint.h>

struct mw_arg_location {
	bool on_stack;
	uint32_t number; /* A DWARF register, or bytes above the stack pointer. */
};

/* What an ABI needs to know of a type. */
struct mw_shape {
	uint64_t size_bytes, align_bytes;
	uint8_t integer_words; /* A bit for each of the first two words that holds an integer. */
	uint32_t floats;       /* How many floating-point or vector values it holds, */
	uint32_t float_bytes;  /* and their size; 0 if they differ, or if it holds anything else. */
	bool has_long_double;
	bool is_complex;    /* It is a complex number, and not a structure that holds one. */
	bool is_misaligned; /* It is packed, and a member is off its natural boundary. */
	bool by_reference;  /* A C++ class that may not be copied bit by bit. */
};

extern const struct mw_shape mw_shape_of_pointer;

struct mw_abi {
	uint8_t integer_count, integers[8]; /* DWARF numbers. */
	uint8_t return_address_bytes; /* What lies between the stack pointer and the arguments. */
	bool is_aapcs;
};

/* NULL for a machine that is not patched. */
const struct mw_abi *mw_abi_of(uint16_t machine);

bool mw_abi_passes_in(const struct mw_abi *abi, uint64_t dwarf_register);

/* Lays out one call, from left to right. */
struct mw_call_layout {
	const struct mw_abi *abi;
	unsigned integers, floats;
	uint64_t stack_bytes;
};

/* result may be NULL. */
struct mw_call_layout mw_call_begin(const struct mw_abi *abi, const struct mw_shape *result);

/* The location means something only for an integer or a pointer. */
struct mw_arg_location mw_call_next(struct mw_call_layout *call, const struct mw_shape *argument);

#endif

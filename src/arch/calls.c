#include "arch/calls.h"

#include <elf.h>
#include <string.h>

#define WORD_BYTES UINT64_C(8)
#define PAIR_BYTES (2 * WORD_BYTES)
#define FLOAT_REGISTERS 8
#define MAX_HOMOGENEOUS 4

const struct mw_shape mw_shape_of_pointer = { .size_bytes = WORD_BYTES,
					      .align_bytes = WORD_BYTES,
					      .integer_words = 1 };

const struct mw_abi *mw_abi_of(uint16_t machine)
{
	static const struct mw_abi sysv = { .integer_count = 6,
					    .integers = { 5, 4, 1, 2, 8, 9 },
					    .return_address_bytes = WORD_BYTES };
	static const struct mw_abi aapcs = { .integer_count = 8,
					     .integers = { 0, 1, 2, 3, 4, 5, 6, 7 },
					     .is_aapcs = true };

	if (machine == EM_X86_64)
		return &sysv;
	return machine == EM_AARCH64 ? &aapcs : NULL;
}

bool mw_abi_passes_in(const struct mw_abi *abi, uint64_t dwarf_register)
{
	return dwarf_register <= UINT8_MAX &&
	       memchr(abi->integers, (int)dwarf_register, abi->integer_count);
}

static bool is_one_float(const struct mw_shape *shape)
{
	return shape->floats == 1 && shape->float_bytes == shape->size_bytes;
}

/* What x86_64 neither passes nor returns in registers. */
static bool is_in_memory(const struct mw_shape *shape)
{
	return shape->is_misaligned || (shape->size_bytes > PAIR_BYTES && !is_one_float(shape));
}

struct mw_call_layout mw_call_begin(const struct mw_abi *abi, const struct mw_shape *result)
{
	/* On x86_64 a result in memory takes the first register; aarch64 has one set aside. */
	bool hidden = result && !abi->is_aapcs &&
		      (result->by_reference ||
		       (is_in_memory(result) && !(result->is_complex && result->has_long_double)));

	return (struct mw_call_layout){ .abi = abi, .integers = hidden };
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

static struct mw_arg_location on_stack(struct mw_call_layout *call, const struct mw_shape *shape)
{
	uint64_t unit = shape->align_bytes > WORD_BYTES ? shape->align_bytes : WORD_BYTES;
	uint64_t offset = round_up(call->stack_bytes, unit);

	call->stack_bytes = offset + round_up(shape->size_bytes, WORD_BYTES);
	return (struct mw_arg_location){ true, (uint32_t)offset + call->abi->return_address_bytes };
}

static bool fits(const struct mw_call_layout *call, unsigned integers, unsigned floats)
{
	return call->integers + integers <= call->abi->integer_count &&
	       call->floats + floats <= FLOAT_REGISTERS;
}

static struct mw_arg_location in_registers(struct mw_call_layout *call, unsigned integers,
					   unsigned floats)
{
	struct mw_arg_location location = { false,
					    integers ? call->abi->integers[call->integers] : 0 };

	call->integers += integers;
	call->floats += floats;
	return location;
}

static unsigned words_of(const struct mw_shape *shape)
{
	return (unsigned)(round_up(shape->size_bytes, WORD_BYTES) / WORD_BYTES);
}

static struct mw_arg_location next_sysv(struct mw_call_layout *call, const struct mw_shape *shape)
{
	unsigned integers = (unsigned)__builtin_popcount(shape->integer_words);
	unsigned floats = shape->floats > 1 ? words_of(shape) - integers : shape->floats;

	if (shape->has_long_double || is_in_memory(shape))
		return on_stack(call, shape);
	if (integers == words_of(shape))
		floats = 0;
	return fits(call, integers, floats) ? in_registers(call, integers, floats)
					    : on_stack(call, shape);
}

/* Here the first argument that does not fit closes its kind of register to the rest. */
static struct mw_arg_location next_aapcs(struct mw_call_layout *call, const struct mw_shape *shape)
{
	if (shape->float_bytes &&
	    shape->size_bytes <= (uint64_t)MAX_HOMOGENEOUS * shape->float_bytes) {
		unsigned floats = (unsigned)(shape->size_bytes / shape->float_bytes);

		if (fits(call, 0, floats))
			return in_registers(call, 0, floats);
		call->floats = FLOAT_REGISTERS;
		return on_stack(call, shape);
	}
	if (shape->size_bytes > PAIR_BYTES)
		shape = &mw_shape_of_pointer;
	if (shape->align_bytes > WORD_BYTES)
		call->integers += call->integers % 2;
	if (fits(call, words_of(shape), 0))
		return in_registers(call, words_of(shape), 0);
	call->integers = call->abi->integer_count;
	return on_stack(call, shape);
}

struct mw_arg_location mw_call_next(struct mw_call_layout *call, const struct mw_shape *argument)
{
	if (argument->by_reference)
		argument = &mw_shape_of_pointer;
	return call->abi->is_aapcs ? next_aapcs(call, argument) : next_sysv(call, argument);
}

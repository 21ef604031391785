#include "arch/references.h"

#include <elf.h>

#define X86_MODE_MASK 0xc7
#define X86_RIP_RELATIVE 0x05
#define X86_DISTANCE_BYTES 4

#define ARM_BYTES 4
#define ARM_REGISTERS 32
#define ARM_ADRP_SHIFT 12

typedef bool acceptor(const void *context, uint64_t addr);

/* An operand that is relative to the next instruction, with an immediate after it or none. */
static uint64_t find_in_x86(struct mw_bytes code, uint64_t addr, acceptor *accept,
			    const void *context)
{
	for (size_t end = 1 + X86_DISTANCE_BYTES; end <= code.len; end++) {
		const uint8_t *distance = code.data + end - X86_DISTANCE_BYTES;
		const uint64_t target =
			addr + end +
			(uint64_t)(int32_t)mw_little_endian(distance, X86_DISTANCE_BYTES);

		if ((distance[-1] & X86_MODE_MASK) != X86_RIP_RELATIVE)
			continue;
		if (accept(context, target))
			return target;
		if (accept(context, target + sizeof(int32_t)))
			return target + sizeof(int32_t);
	}
	return 0;
}

static uint32_t field(uint32_t word, unsigned shift, unsigned bits)
{
	return word >> shift & ((UINT32_C(1) << bits) - 1);
}

static uint64_t extend_sign(uint64_t value, unsigned bits)
{
	const uint64_t sign = UINT64_C(1) << (bits - 1);

	return (value ^ sign) - sign;
}

/* adrp, perhaps add, then ldr. */
static uint64_t find_in_arm(struct mw_bytes code, uint64_t addr, acceptor *accept,
			    const void *context)
{
	uint64_t values[ARM_REGISTERS] = { 0 };

	for (size_t at = 0; at + ARM_BYTES <= code.len; at += ARM_BYTES) {
		const uint32_t word = (uint32_t)mw_little_endian(code.data + at, ARM_BYTES);
		const uint64_t base = values[field(word, 5, 5)];
		const uint64_t offset = field(word, 10, 12);
		const uint64_t pages =
			extend_sign(field(word, 5, 19) << 2 | field(word, 29, 2), 21);
		uint64_t *result = &values[field(word, 0, 5)];

		if ((word & 0x9f000000) == 0x90000000)
			*result = (((addr + at) >> ARM_ADRP_SHIFT) + pages) << ARM_ADRP_SHIFT;
		else if ((word & 0xffc00000) == 0x91000000)
			*result = base ? base + offset : 0;
		else if ((word & 0xffc00000) == 0xf9400000 && base &&
			 accept(context, base + offset * sizeof(uint64_t)))
			return base + offset * sizeof(uint64_t);
	}
	return 0;
}

uint64_t mw_find_reference(uint16_t elf_machine, struct mw_bytes code, uint64_t addr,
			   acceptor *accept, const void *context)
{
	return elf_machine == EM_AARCH64 ? find_in_arm(code, addr, accept, context)
					 : find_in_x86(code, addr, accept, context);
}

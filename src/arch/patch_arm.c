/*
 * Decoding and moving aarch64 instructions. The few that depend on their address are known by
 * their bits: a disassembler would refuse every extension that is newer than itself.
 */
#include "arch/patch_isa.h"
#include "util/alloc.h"

#define WORD_BYTES 4
#define REACH_BYTES ((UINT64_C(1) << 27) - (UINT64_C(1) << 20))
#define ADRP_SHIFT 12 /* Fixed, whatever the size of a page. */

#define B 0x14000000U
#define BR 0xd61f0000U
#define RET 0xd65f0000U
#define NOP 0xd503201fU
#define MOVZ 0xd2800000U
#define MOVK 0xf2800000U
#define BTI_C 0xd503245fU
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU

/* Fields. */
enum {
	RN_SHIFT = 5,
	RT2_SHIFT = 10,
	IMM_SHIFT = 5,
	REG_BITS = 5,
	HALF_SHIFT = 21,
	HALF_BITS = 16
};
enum {
	IMM26 = 26,
	IMM19 = 19,
	IMM14 = 14,
	IMMLO_SHIFT = 29,
	SIMD_SHIFT = 26,
	OPC_SHIFT = 30
};
enum {
	X16 = 16,
	X17 = 17,
	LINK_REGISTER = 30,
	ZERO_REGISTER = 31,
	NO_REGISTER = 32
};

enum form {
	PLAIN,
	BRANCH,
	CALL,
	CONDITIONAL,
	TEST_BIT,
	ADDRESS,
	PAGE_ADDRESS,
	LITERAL,
	CALL_REGISTER,
	BRANCH_REGISTER,
	RETURN,
	LANDING_PAD,
	PINNED,
};

static enum form form_of(uint32_t word)
{
	static const struct {
		uint32_t mask, bits;
		enum form form;
	} forms[] = {
		{ 0xfc000000, B, BRANCH },
		{ 0xfc000000, 0x94000000, CALL },
		{ 0xff000000, 0x54000000, CONDITIONAL }, /* b.cond, bc.cond */
		{ 0x7e000000, 0x34000000, CONDITIONAL }, /* cbz, cbnz */
		{ 0x7e000000, 0x36000000, TEST_BIT },
		{ 0x9f000000, 0x10000000, ADDRESS },
		{ 0x9f000000, 0x90000000, PAGE_ADDRESS },
		{ 0x3b000000, 0x18000000, LITERAL },
		{ 0xfffffc1f, 0xd63f0000, CALL_REGISTER },
		{ 0xfeff0000, BR, BRANCH_REGISTER }, /* With braa and its kin. */
		{ 0xffff0000, RET, RETURN },         /* With retaa and retab. */
		{ 0xffffff3f, 0xd503241f, LANDING_PAD },
		{ 0xfe000000, 0xd6000000, PINNED }, /* Calls that authenticate. */
		{ 0xffe0001c, 0xd4000000, PINNED }, /* svc: restarted by stepping back. */
		{ 0x3f800000, 0x08000000,
		  PINNED }, /* Exclusives: a detour may fail them forever. */
		{ 0x7e000000, 0x74000000, PINNED }, /* Compare and branch, of Armv9.6. */
	};

	for (size_t i = 0; i < MW_COUNT(forms); i++)
		if ((word & forms[i].mask) == forms[i].bits)
			return forms[i].form;
	return PLAIN;
}

static uint32_t read_word(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static uint32_t field(uint32_t word, unsigned shift, unsigned bits)
{
	return (word >> shift) & ((1U << bits) - 1);
}

static int64_t signed_field(uint32_t word, unsigned shift, unsigned bits)
{
	int64_t sign = INT64_C(1) << (bits - 1);

	return ((int64_t)field(word, shift, bits) ^ sign) - sign;
}

static unsigned conditional_bits(enum form form)
{
	return form == TEST_BIT ? IMM14 : IMM19;
}

static bool decode(const uint8_t *bytes, size_t len_bytes, struct mw_insn *insn)
{
	if (len_bytes < WORD_BYTES)
		return false;

	uint32_t word = read_word(bytes);
	enum form form = form_of(word);

	*insn = (struct mw_insn){
		.len_bytes = WORD_BYTES,
		.is_call = form == CALL || form == CALL_REGISTER,
		.is_switch = form == BRANCH_REGISTER,
		.ends = form == BRANCH || form == BRANCH_REGISTER || form == RETURN,
		.is_padding = word == NOP || word == 0,
		.is_pinned = form == PINNED || form == LANDING_PAD,
	};
	if (form == BRANCH || form == CALL)
		insn->distance = signed_field(word, 0, IMM26) * WORD_BYTES;
	else if (form == CONDITIONAL || form == TEST_BIT)
		insn->distance = signed_field(word, IMM_SHIFT, conditional_bits(form)) * WORD_BYTES;
	else
		return true;
	insn->is_direct = true;
	return true;
}

/*
 * paciasp is a landing pad too, but it cannot stay: the destination would get a return address
 * that is signed for this stack pointer. It signs in the trampoline instead.
 */
static struct mw_pad pad(const uint8_t *bytes, size_t len_bytes)
{
	static const uint32_t plain = BTI_C;
	uint32_t word = len_bytes < WORD_BYTES ? 0 : read_word(bytes);

	if (word == PACIASP || word == PACIBSP)
		return (struct mw_pad){ .replaced_bytes = WORD_BYTES,
					.plain = (const uint8_t *)&plain };
	return (struct mw_pad){ .kept_bytes = form_of(word) == LANDING_PAD ? WORD_BYTES : 0 };
}

static bool jump(struct mw_emitter *out, uint64_t to)
{
	int64_t words = (int64_t)(to - mw_emit_pc(out)) / WORD_BYTES;

	if (signed_field((uint32_t)words, 0, IMM26) != words)
		return false;
	mw_emit_32(out, B | field((uint32_t)words, 0, IMM26));
	return true;
}

static void load_constant(struct mw_emitter *out, uint32_t reg, uint64_t value)
{
	for (uint32_t half = 0; half == 0 || value; half++, value >>= HALF_BITS)
		mw_emit_32(out, (half ? MOVK : MOVZ) | half << HALF_SHIFT |
					field((uint32_t)value, 0, HALF_BITS) << IMM_SHIFT | reg);
}

static bool may_write(uint32_t word, uint32_t reg)
{
	const uint32_t pair_mask = 0x3a000000;
	const uint32_t pair_bits = 0x28000000;
	enum form form = form_of(word);

	if (form == BRANCH || form == CALL)
		return false;
	return field(word, 0, REG_BITS) == reg ||
	       ((word & pair_mask) == pair_bits && field(word, RT2_SHIFT, REG_BITS) == reg);
}

/* x16 and x17 hold nothing at an entry, so one that no displaced instruction writes is free. */
static uint32_t spare_register(const struct mw_patch *patch)
{
	for (uint32_t reg = X16; reg <= X17; reg++) {
		bool written = false;

		for (size_t at = 0; at < patch->displaced_bytes; at += WORD_BYTES)
			written |= may_write(read_word(patch->original + at), reg);
		if (!written)
			return reg;
	}
	return NO_REGISTER;
}

static bool resume(struct mw_emitter *out, const struct mw_patch *patch, uint64_t to)
{
	uint32_t spare = spare_register(patch);

	if (jump(out, to))
		return true;
	if (spare == NO_REGISTER)
		return false;
	/* `ret` is the one indirect branch that needs no landing pad. */
	load_constant(out, spare, to);
	mw_emit_32(out, RET | spare << RN_SHIFT);
	return true;
}

/* Taken, it hops over a branch that leads past the long jump. */
static bool move_conditional(struct mw_emitter *out, const struct mw_displaced_insn *displaced,
			     uint32_t word)
{
	uint32_t distance_mask = ((1U << conditional_bits(form_of(word))) - 1) << IMM_SHIFT;

	mw_emit_32(out, (word & ~distance_mask) | 2U << IMM_SHIFT);

	struct mw_emitter skip = *out;

	mw_emit_32(out, NOP);
	return resume(out, displaced->patch, displaced->target) && jump(&skip, mw_emit_pc(out));
}

static void move_address(struct mw_emitter *out, const struct mw_displaced_insn *displaced,
			 uint32_t word)
{
	uint64_t distance =
		(uint64_t)signed_field(word, IMM_SHIFT, IMM19) << 2 | field(word, IMMLO_SHIFT, 2);
	unsigned shift = form_of(word) == PAGE_ADDRESS ? ADRP_SHIFT : 0;

	load_constant(out, field(word, 0, REG_BITS),
		      ((displaced->addr >> shift) + distance) << shift);
}

static bool move_literal(struct mw_emitter *out, const struct mw_displaced_insn *displaced,
			 uint32_t word)
{
	/* The same load from a base register: w, x, sw, prefetch; s, d, q, none. */
	static const uint32_t loads[2][4] = { { 0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000 },
					      { 0xbd400000, 0xfd400000, 0x3dc00000, 0 } };
	const uint32_t prefetch = 3;
	uint32_t is_simd = field(word, SIMD_SHIFT, 1);
	uint32_t kind = field(word, OPC_SHIFT, 2);
	uint32_t reg = field(word, 0, REG_BITS);
	bool is_own_base = !is_simd && kind != prefetch && reg != ZERO_REGISTER;
	uint32_t base = is_own_base ? reg : spare_register(displaced->patch);

	if (base == NO_REGISTER || !loads[is_simd][kind])
		return false;
	load_constant(out, base,
		      displaced->addr +
			      (uint64_t)(signed_field(word, IMM_SHIFT, IMM19) * WORD_BYTES));
	mw_emit_32(out, loads[is_simd][kind] | base << RN_SHIFT | reg);
	return true;
}

static bool move(struct mw_emitter *out, const struct mw_displaced_insn *displaced)
{
	uint32_t word = read_word(displaced->bytes);
	uint32_t operand = field(word, RN_SHIFT, REG_BITS);

	if (displaced->insn.is_call)
		load_constant(out, LINK_REGISTER, displaced->addr + WORD_BYTES);
	switch (form_of(word)) {
	case BRANCH:
	case CALL:
		return resume(out, displaced->patch, displaced->target);
	case CONDITIONAL:
	case TEST_BIT:
		return move_conditional(out, displaced, word);
	case ADDRESS:
	case PAGE_ADDRESS:
		move_address(out, displaced, word);
		return true;
	case LITERAL:
		return move_literal(out, displaced, word);
	case CALL_REGISTER:
		/* From a page that is not guarded, `bti c` accepts a branch through any register.
		 */
		mw_emit_32(out, BR | operand << RN_SHIFT);
		return operand != LINK_REGISTER;
	default:
		mw_emit_32(out, word);
		return true;
	}
}

static void sweep(const struct mw_patch_code *code, mw_branch_visitor *visit, void *context)
{
	const uint32_t branch_group_mask = 0x1c000000;
	struct mw_insn insn;

	for (size_t at = 0; at + WORD_BYTES <= code->len_bytes; at += WORD_BYTES)
		if ((read_word(code->bytes + at) & branch_group_mask) == B &&
		    decode(code->bytes + at, WORD_BYTES, &insn) && insn.is_direct)
			visit(context, (int64_t)at, (int64_t)at + insn.distance, insn.is_call);
}

const struct mw_patch_isa mw_patch_aarch64 = {
	.reach_bytes = REACH_BYTES,
	.jump_bytes = WORD_BYTES,
	.decode = decode,
	.pad = pad,
	.jump = jump,
	.resume = resume,
	.move = move,
	.sweep = sweep,
};

/* Decoding and moving x86_64 instructions. Capstone finds lengths and operands. */
#include <capstone/capstone.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "arch/patch_isa.h"
#include "arch/x86_vex.h"
#include "util/alloc.h"

enum {
	OP_ESCAPE = 0x0f,
	OP_PUSH_REG = 0x50,
	OP_POP_REG = 0x58,
	OP_EVEX = 0x62,
	OP_PUSH_IMM = 0x68,
	OP_JCC_SHORT = 0x70,
	OP_POP_OR_XOP = 0x8f,
	OP_MOV_IMM = 0xb8,
	OP_VEX3 = 0xc4,
	OP_LOOP_FIRST = 0xe0,
	OP_LOOP_LAST = 0xe3,
	OP_CALL = 0xe8,
	OP_JMP = 0xe9,
	OP_JMP_SHORT = 0xeb,
	OP_GROUP5 = 0xff,
	OP2_JCC = 0x80, /* After OP_ESCAPE. */
	CONDITION_MASK = 0x0f,

	REX = 0x40,
	REX_MASK = 0xf0,
	REX_W = 0x48,
	REX_B = 0x01,
	VEX_NOT_B = 0x20,

	MODRM_ADDRESS = 0xc7, /* The fields that name the memory operand. */
	MODRM_RIP = 0x05,
	MODRM_OPERATION = 0x38,
	GROUP5_CALL = 0x10,
	GROUP5_JMP = 0x20,

	NEAR_JUMP_BYTES = 5,
	FAR_JUMP_BYTES = 14,
	NEAR_JCC_BYTES = 6,
	SHORT_JUMP_BYTES = 2,
	REL32_BYTES = 4,
};

#define REACH_BYTES ((UINT64_C(1) << 31) - (UINT64_C(1) << 20))

static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };

struct decoder {
	csh handle;
	cs_insn *insn;
};

/* Each thread has one without operands and one with, until it ends. */
static _Thread_local struct decoder decoders[2];
static pthread_key_t decoders_key;

static void close_decoders(void *unused)
{
	(void)unused;
	for (size_t i = 0; i < MW_COUNT(decoders); i++) {
		if (decoders[i].insn) {
			cs_free(decoders[i].insn, 1);
			cs_close(&decoders[i].handle);
		}
	}
}

static void create_key(void)
{
	if (pthread_key_create(&decoders_key, close_decoders) != 0)
		mw_alloc_fail();
}

/* The result is valid until the next call. Opening a decoder costs more than a whole plan. */
static const cs_insn *disassemble(const uint8_t *bytes, size_t len_bytes, bool with_operands)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct decoder *decoder = &decoders[with_operands];
	uint64_t addr = 0;

	if (!decoder->insn) {
		if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) != CS_ERR_OK)
			return NULL;
		cs_option(decoder->handle, CS_OPT_DETAIL, with_operands ? CS_OPT_ON : CS_OPT_OFF);
		decoder->insn = cs_malloc(decoder->handle);
		if (!decoder->insn)
			mw_alloc_fail();
		pthread_once(&once, create_key);
		pthread_setspecific(decoders_key, decoders);
	}
	if (!cs_disasm_iter(decoder->handle, &bytes, &len_bytes, &addr, decoder->insn))
		return NULL;
	return decoder->insn;
}

static size_t prefix_bytes(const uint8_t *bytes, size_t len_bytes)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	size_t at = 0;

	while (at + 1 < len_bytes &&
	       ((bytes[at] & REX_MASK) == REX || memchr(legacy, bytes[at], sizeof(legacy))))
		at++;
	return at;
}

static int32_t read_rel32(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static bool fits_rel32(uint64_t distance)
{
	return (int64_t)distance == (int32_t)distance;
}

static bool is_loop(uint8_t opcode)
{
	return opcode >= OP_LOOP_FIRST && opcode <= OP_LOOP_LAST;
}

static bool is_short_branch(uint8_t opcode)
{
	return (opcode & ~CONDITION_MASK) == OP_JCC_SHORT || is_loop(opcode) ||
	       opcode == OP_JMP_SHORT;
}

static bool is_near_jcc(const uint8_t *opcode)
{
	return opcode[0] == OP_ESCAPE && (opcode[1] & ~CONDITION_MASK) == OP2_JCC;
}

/* Fails for a 16-bit displacement, on which the makers of processors disagree. */
static bool decode_direct(const uint8_t *opcode, size_t len_bytes, struct mw_insn *insn)
{
	if (is_short_branch(*opcode)) {
		insn->distance = insn->len_bytes + (int8_t)opcode[1];
	} else if (*opcode == OP_CALL || *opcode == OP_JMP || is_near_jcc(opcode)) {
		if (len_bytes < NEAR_JUMP_BYTES)
			return false;
		insn->distance =
			insn->len_bytes + (int64_t)read_rel32(opcode + len_bytes - REL32_BYTES);
	} else {
		return true;
	}
	insn->is_direct = true;
	return true;
}

static void classify(unsigned id, const uint8_t *opcode, struct mw_insn *insn)
{
	switch (id) {
	case X86_INS_CALL:
		insn->is_call = true;
		break;
	case X86_INS_JMP:
		insn->ends = true;
		insn->is_switch = *opcode == OP_GROUP5 && (opcode[1] & MODRM_ADDRESS) != MODRM_RIP;
		break;
	case X86_INS_RET:
	case X86_INS_UD2:
	case X86_INS_HLT:
		insn->ends = true;
		break;
	case X86_INS_NOP:
	case X86_INS_INT3:
		insn->is_padding = true;
		break;
	/* The kernel restarts an interrupted syscall by stepping back into the old bytes. */
	case X86_INS_SYSCALL:
	case X86_INS_SYSENTER:
	case X86_INS_INT:
	case X86_INS_XBEGIN:
	case X86_INS_LCALL:
	case X86_INS_LJMP:
		insn->is_pinned = true;
		break;
	default:
		break;
	}
}

static bool is_endbr64(const uint8_t *bytes, size_t len_bytes)
{
	return len_bytes >= sizeof(endbr64) && memcmp(bytes, endbr64, sizeof(endbr64)) == 0;
}

static bool decode(const uint8_t *bytes, size_t len_bytes, struct mw_insn *insn)
{
	const cs_insn *found = disassemble(bytes, len_bytes, false);

	if (!found) {
		/* Its operands are unknown, so it cannot move. */
		*insn = (struct mw_insn){ .len_bytes = (uint8_t)mw_x86_vex_length(bytes, len_bytes),
					  .is_pinned = true };
		return insn->len_bytes > 0;
	}

	size_t prefixes = prefix_bytes(bytes, found->size);

	*insn = (struct mw_insn){ .len_bytes = (uint8_t)found->size };
	classify(found->id, bytes + prefixes, insn);
	/* An indirect branch may land on it, and only the original is where that branch goes. */
	insn->is_pinned |= is_endbr64(bytes, len_bytes);
	return decode_direct(bytes + prefixes, found->size - prefixes, insn);
}

static struct mw_pad pad(const uint8_t *bytes, size_t len_bytes)
{
	return (struct mw_pad){ .kept_bytes = is_endbr64(bytes, len_bytes) ? sizeof(endbr64) : 0 };
}

static void far_jump(struct mw_emitter *out, uint64_t to)
{
	MW_EMIT(out, OP_GROUP5, GROUP5_JMP | MODRM_RIP, 0, 0, 0, 0); /* jmp *0(%rip) */
	mw_emit_64(out, to);
}

static bool jump(struct mw_emitter *out, uint64_t to)
{
	uint64_t distance = to - (mw_emit_pc(out) + NEAR_JUMP_BYTES);

	if (!fits_rel32(distance))
		return false;
	MW_EMIT(out, OP_JMP);
	mw_emit_32(out, (uint32_t)distance);
	return true;
}

static bool resume(struct mw_emitter *out, const struct mw_patch *patch, uint64_t to)
{
	(void)patch;
	if (!jump(out, to))
		far_jump(out, to);
	return true;
}

static void push_return_address(struct mw_emitter *out, const struct mw_displaced_insn *displaced)
{
	uint64_t next = displaced->addr + displaced->insn.len_bytes;

	MW_EMIT(out, OP_PUSH_IMM);
	mw_emit_32(out, (uint32_t)next);
	MW_EMIT(out, 0xc7, 0x44, 0x24, 0x04); /* movl $high, 4(%rsp) */
	mw_emit_32(out, (uint32_t)(next >> 32));
}

static bool move_conditional(struct mw_emitter *out, const struct mw_displaced_insn *displaced,
			     size_t prefixes)
{
	const uint8_t *opcode = displaced->bytes + prefixes;
	uint8_t condition = opcode[is_near_jcc(opcode)] & CONDITION_MASK;
	uint64_t distance = displaced->target - (mw_emit_pc(out) + NEAR_JCC_BYTES);

	if (!is_loop(*opcode) && fits_rel32(distance)) {
		MW_EMIT(out, OP_ESCAPE, OP2_JCC | condition);
		mw_emit_32(out, (uint32_t)distance);
		return true;
	}
	/* Taken, it hops over a short jump that leads past the long one. */
	if (is_loop(*opcode))
		mw_emit(out, displaced->bytes, prefixes + 1);
	else
		MW_EMIT(out, OP_JCC_SHORT | condition);
	MW_EMIT(out, SHORT_JUMP_BYTES, OP_JMP_SHORT, FAR_JUMP_BYTES);
	far_jump(out, displaced->target);
	return true;
}

static bool move_direct(struct mw_emitter *out, const struct mw_displaced_insn *displaced)
{
	if (displaced->insn.is_call)
		push_return_address(out, displaced);
	if (displaced->insn.is_call || displaced->insn.ends)
		return resume(out, displaced->patch, displaced->target);
	return move_conditional(out, displaced,
				prefix_bytes(displaced->bytes, displaced->insn.len_bytes));
}

/* A register under all its names, and its number in an encoding. */
struct gpr {
	x86_reg names[5];
	uint8_t number;
};

static const struct gpr stack_pointer = { { X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
					  4 };

static bool mentions(const cs_x86 *detail, const struct gpr *gpr)
{
	for (size_t i = 0; i < detail->op_count; i++) {
		const cs_x86_op *operand = &detail->operands[i];

		for (size_t n = 0; n < MW_COUNT(gpr->names) && gpr->names[n]; n++)
			if ((operand->type == X86_OP_REG && operand->reg == gpr->names[n]) ||
			    (operand->type == X86_OP_MEM && operand->mem.base == gpr->names[n]))
				return true;
	}
	return false;
}

/* An instruction with a memory operand names at most two more registers, and never rsi unseen. */
static const struct gpr *spare_register(const cs_x86 *detail)
{
	static const struct gpr spares[] = {
		{ { X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL }, 6 },
		{ { X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL }, 7 },
		{ { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH }, 3 },
	};

	for (size_t i = 0; i < MW_COUNT(spares); i++)
		if (!mentions(detail, &spares[i]))
			return &spares[i];
	return NULL;
}

/* The bit that selects r8 to r15 as a base means nothing beside rip, so it may be set. */
static bool extends_base(const cs_insn *insn)
{
	size_t prefixes = prefix_bytes(insn->bytes, insn->size);
	const uint8_t *opcode = insn->bytes + prefixes;

	if (*opcode == OP_VEX3 || *opcode == OP_EVEX || *opcode == OP_POP_OR_XOP)
		return !(opcode[1] & VEX_NOT_B);
	return prefixes && (opcode[-1] & (REX_MASK | REX_B)) == (REX | REX_B);
}

/* The operand is out of reach: borrows a register for its address. No flag changes. */
static bool move_far_operand(struct mw_emitter *out, const cs_insn *insn, uint64_t operand)
{
	const cs_x86 *detail = &insn->detail->x86;
	const struct gpr *spare = spare_register(detail);
	size_t modrm = detail->encoding.modrm_offset;
	size_t rest = modrm + 1 + REL32_BYTES;

	if (!spare || extends_base(insn) || mentions(detail, &stack_pointer) ||
	    insn->id == X86_INS_POP)
		return false;
	MW_EMIT(out, 0x48, 0x8d, 0x64, 0x24, 0x80); /* lea -128(%rsp), %rsp: past the red zone */
	MW_EMIT(out, OP_PUSH_REG | spare->number, REX_W, OP_MOV_IMM | spare->number);
	mw_emit_64(out, operand);
	mw_emit(out, insn->bytes, modrm);
	MW_EMIT(out, (insn->bytes[modrm] & MODRM_OPERATION) | spare->number);
	mw_emit(out, insn->bytes + rest, insn->size - rest);
	MW_EMIT(out, OP_POP_REG | spare->number);
	MW_EMIT(out, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0); /* lea 128(%rsp), %rsp */
	return true;
}

/* A call or a tail call leaves the red zone free, and signals leave it alone. */
static void jump_through(struct mw_emitter *out, uint64_t slot)
{
	MW_EMIT(out, 0x48, 0x89, 0x44, 0x24, 0xf0); /* mov %rax, -16(%rsp) */
	MW_EMIT(out, 0x48, 0xa1);                   /* movabs slot, %rax */
	mw_emit_64(out, slot);
	MW_EMIT(out, 0x48, 0x89, 0x44, 0x24, 0xf8); /* mov %rax, -8(%rsp) */
	MW_EMIT(out, 0x48, 0x8b, 0x44, 0x24, 0xf0); /* mov -16(%rsp), %rax */
	MW_EMIT(out, 0xff, 0x64, 0x24, 0xf8);       /* jmp *-8(%rsp) */
}

static void push_from(struct mw_emitter *out, uint64_t slot)
{
	MW_EMIT(out, 0x48, 0x8d, 0xa4, 0x24, 0x78, 0xff, 0xff, 0xff); /* lea -136(%rsp), %rsp */
	MW_EMIT(out, OP_PUSH_REG, 0x48, 0xa1); /* push %rax; movabs slot, %rax */
	mw_emit_64(out, slot);
	MW_EMIT(out, 0x48, 0x89, 0x84, 0x24, 0x88, 0, 0, 0); /* mov %rax, 136(%rsp) */
	MW_EMIT(out, OP_POP_REG);
	MW_EMIT(out, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0); /* lea 128(%rsp), %rsp */
}

static const cs_x86_op *relative_operand(const cs_x86 *detail)
{
	for (size_t i = 0; i < detail->op_count; i++) {
		const cs_x86_op *operand = &detail->operands[i];

		if (operand->type == X86_OP_MEM &&
		    (operand->mem.base == X86_REG_RIP || operand->mem.base == X86_REG_EIP))
			return operand;
	}
	return NULL;
}

static bool move_relative(struct mw_emitter *out, const struct mw_displaced_insn *displaced,
			  const cs_insn *insn)
{
	const cs_x86_op *relative = relative_operand(&insn->detail->x86);
	size_t modrm = insn->detail->x86.encoding.modrm_offset;
	size_t rest = modrm + 1 + REL32_BYTES;

	if (relative->mem.base != X86_REG_RIP || rest > insn->size ||
	    (insn->bytes[modrm] & MODRM_ADDRESS) != MODRM_RIP)
		return false;

	int64_t old_distance = read_rel32(insn->bytes + modrm + 1);
	uint64_t operand = displaced->addr + insn->size + (uint64_t)old_distance;
	uint64_t distance = operand - (mw_emit_pc(out) + insn->size);

	if (fits_rel32(distance)) {
		mw_emit(out, insn->bytes, modrm + 1);
		mw_emit_32(out, (uint32_t)distance);
		mw_emit(out, insn->bytes + rest, insn->size - rest);
		return true;
	}
	if (insn->id == X86_INS_JMP)
		jump_through(out, operand);
	else if (insn->id == X86_INS_PUSH)
		push_from(out, operand);
	else
		return move_far_operand(out, insn, operand);
	return relative->mem.segment == X86_REG_INVALID && relative->size == sizeof(operand);
}

static bool move(struct mw_emitter *out, const struct mw_displaced_insn *displaced)
{
	uint8_t bytes[MW_PATCH_MAX_DISPLACED];
	size_t len_bytes = displaced->insn.len_bytes;

	if (displaced->insn.is_direct)
		return move_direct(out, displaced);
	memcpy(bytes, displaced->bytes, len_bytes);
	if (displaced->insn.is_call) {
		push_return_address(out, displaced);
		bytes[prefix_bytes(bytes, len_bytes) + 1] ^= GROUP5_CALL ^ GROUP5_JMP;
	}

	const cs_insn *insn = disassemble(bytes, len_bytes, true);

	if (!insn || (displaced->insn.is_call && mentions(&insn->detail->x86, &stack_pointer)))
		return false;
	if (relative_operand(&insn->detail->x86))
		return move_relative(out, displaced, insn);
	mw_emit(out, bytes, len_bytes);
	return true;
}

/* Of the eight bytes from there on: the top bit of each that has this value under the mask. */
static uint64_t find_bytes(const uint8_t *bytes, uint8_t mask, uint8_t value)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	const uint64_t low_bits = ones * INT8_MAX;
	uint64_t word = 0;

	memcpy(&word, bytes, sizeof(word));
	word = (word & ones * mask) ^ ones * value;
	return ~(((word & low_bits) + low_bits) | word | low_bits);
}

static void visit_if_branch(const struct mw_patch_code *code, size_t at, mw_branch_visitor *visit,
			    void *context)
{
	const uint8_t *last = code->bytes + at; /* Of the opcode's bytes. */
	bool is_jcc = at && is_near_jcc(last - 1);

	if (*last == OP_CALL || *last == OP_JMP || is_jcc)
		visit(context, (int64_t)at - is_jcc,
		      (int64_t)at + NEAR_JUMP_BYTES + read_rel32(last + 1), *last == OP_CALL);
}

/* A program waits for this at its start, so the bytes are tested a word at a time. */
static void sweep(const struct mw_patch_code *code, mw_branch_visitor *visit, void *context)
{
	for (size_t at = 0; at + NEAR_JUMP_BYTES <= code->len_bytes;) {
		if (!at || at + sizeof(uint64_t) + NEAR_JUMP_BYTES > code->len_bytes) {
			visit_if_branch(code, at++, visit, context);
			continue;
		}

		const uint8_t *bytes = code->bytes + at;
		uint64_t found = find_bytes(bytes, UINT8_MAX ^ OP_CALL ^ OP_JMP, OP_CALL) |
				 (find_bytes(bytes - 1, UINT8_MAX, OP_ESCAPE) &
				  find_bytes(bytes, UINT8_MAX ^ CONDITION_MASK, OP2_JCC));

		for (; found; found &= found - 1)
			visit_if_branch(code, at + (size_t)__builtin_ctzll(found) / CHAR_BIT, visit,
					context);
		at += sizeof(uint64_t);
	}
}

static bool may_hop(const struct mw_patch_code *code, int64_t from, int64_t to)
{
	for (size_t at = 0; at + SHORT_JUMP_BYTES <= code->len_bytes; at++) {
		int64_t target = (int64_t)at + SHORT_JUMP_BYTES + (int8_t)code->bytes[at + 1];

		if (target >= from && target < to && is_short_branch(code->bytes[at]))
			return true;
	}
	return false;
}

const struct mw_patch_isa mw_patch_x86_64 = {
	.reach_bytes = REACH_BYTES,
	.jump_bytes = NEAR_JUMP_BYTES,
	.decode = decode,
	.pad = pad,
	.jump = jump,
	.resume = resume,
	.move = move,
	.sweep = sweep,
	.may_hop = may_hop,
};

#include "unwind/follow.h"

#include <capstone/capstone.h>

#include "util/map.h"
#include "util/vec.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_FRAME_BYTES (1 << 28)
#define DIRECT_CALL_BYTES 5
#define MAX_CALL_BYTES 7
#define MAX_FUNCTION_BYTES 16384
#define MAX_ENTRY_GUESSES 4
#define STACK_ALIGNMENT 16

/* A file keeps frame pointers if so many calls had one, and so many times as often as not. */
#define CHAINED_ENOUGH 256
#define CHAINED_ODDS 32

/* A value, in terms of the registers as they were at the start. */
struct value {
	enum {
		UNKNOWN,
		FROM_SP,
		FROM_FP
	} base;
	int64_t offset;
	bool loaded; /* It is the word that stands at that address. */
};

/* One way through the function. */
struct code_path {
	uint64_t addr;
	struct value sp, fp;
	struct value sp_at_call; /* The highest at a call on the way. */
	struct value fp_slot;    /* Where the first frame pointer was pushed on the way. */
	bool just_popped;
};

struct mw_follower {
	Elf *elf;
	int64_t word;
	csh decoder;
	cs_insn *insn;
	MW_VEC(struct code_path) waiting;
	struct mw_map seen;
	uint64_t goal;             /* The address to reach; 0 for a return. */
	size_t chained, unchained; /* The calls so far that had a frame pointer, and had none. */
};

enum follow_outcome {
	GOES_ON,
	RETURNS,
	DEAD_END
};

static const struct value first_fp = { .base = FROM_FP };

static struct value plus(struct value value, int64_t offset)
{
	if (value.loaded || offset > MAX_FRAME_BYTES || offset < -MAX_FRAME_BYTES)
		return (struct value){ .base = UNKNOWN };
	value.offset += offset;
	return value;
}

static bool same(struct value a, struct value b)
{
	return a.base != UNKNOWN && a.base == b.base && a.offset == b.offset &&
	       a.loaded == b.loaded;
}

static struct value load(const struct code_path *path, struct value from)
{
	return same(from, path->fp_slot) ? first_fp
					 : (struct value){ from.base, from.offset, true };
}

static struct value *tracked(struct code_path *path, unsigned reg)
{
	if (reg == X86_REG_RSP || reg == X86_REG_ESP)
		return &path->sp;
	return reg == X86_REG_RBP || reg == X86_REG_EBP ? &path->fp : NULL;
}

static struct value *tracked_operand(struct code_path *path, const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG ? tracked(path, operand->reg) : NULL;
}

static struct value address_of(struct code_path *path, const cs_x86_op *operand)
{
	const struct value *base = tracked(path, operand->mem.base);

	if (!base || operand->mem.index != X86_REG_INVALID)
		return (struct value){ .base = UNKNOWN };
	return plus(*base, operand->mem.disp);
}

/* What an instruction leaves in the tracked register that it writes. */
static struct value assigned(struct code_path *path, const cs_insn *insn, struct value before)
{
	const cs_x86_op *source = &insn->detail->x86.operands[1];

	if (insn->id == X86_INS_ADD && source->type == X86_OP_IMM)
		return plus(before, (int32_t)source->imm);
	if (insn->id == X86_INS_SUB && source->type == X86_OP_IMM)
		return plus(before, -(int64_t)(int32_t)source->imm);
	if (insn->id == X86_INS_LEA)
		return address_of(path, source);
	if (insn->id == X86_INS_MOV && source->type == X86_OP_MEM)
		return load(path, address_of(path, source));
	if (insn->id == X86_INS_MOV && tracked_operand(path, source))
		return *tracked_operand(path, source);
	return (struct value){ .base = UNKNOWN };
}

static void apply(const struct mw_follower *follower, struct code_path *path)
{
	const cs_insn *insn = follower->insn;
	const cs_x86_op *first = &insn->detail->x86.operands[0];
	struct value *target = insn->detail->x86.op_count ? tracked_operand(path, first) : NULL;

	path->just_popped = target == &path->sp;
	if (insn->id == X86_INS_LEAVE) {
		path->sp = path->fp;
		target = &path->fp;
	}
	if (insn->id == X86_INS_PUSH) {
		path->sp = plus(path->sp, -follower->word);
		if (target && same(*target, first_fp))
			path->fp_slot = path->sp;
	} else if (insn->id == X86_INS_POP || insn->id == X86_INS_LEAVE) {
		if (target)
			*target = load(path, path->sp);
		path->sp = plus(path->sp, follower->word);
		path->just_popped = true;
	} else if (target && (first->access & CS_AC_WRITE) && insn->id != X86_INS_TEST) {
		*target = assigned(path, insn, *target);
	}
}

static enum follow_outcome jump(struct mw_follower *follower, struct code_path *path)
{
	const cs_x86_op *to = &follower->insn->detail->x86.operands[0];
	struct code_path taken = *path;

	/* After an epilogue or through the GOT it is a tail call; otherwise a switch. */
	if (to->type != X86_OP_IMM)
		return path->just_popped || (to->type == X86_OP_MEM && to->mem.base == X86_REG_RIP)
			       ? RETURNS
			       : DEAD_END;
	taken.addr = (uint64_t)to->imm;
	if (follower->insn->id == X86_INS_JMP)
		*path = taken;
	else
		MW_VEC_PUSH(&follower->waiting, taken);
	return GOES_ON;
}

static bool decode(struct mw_follower *follower, uint64_t *addr)
{
	struct mw_bytes code = mw_elf_loaded(follower->elf, *addr);

	return code.len &&
	       cs_disasm_iter(follower->decoder, &code.data, &code.len, addr, follower->insn);
}

static enum follow_outcome advance(struct mw_follower *follower, struct code_path *path)
{
	if (follower->seen.count >= MAX_INSTRUCTIONS ||
	    mw_map_put(&follower->seen, path->addr)->number++ || !decode(follower, &path->addr))
		return DEAD_END;
	switch (follower->insn->id) {
	case X86_INS_RET:
		return RETURNS;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		return DEAD_END;
	case X86_INS_CALL:
		if (path->sp_at_call.base != path->sp.base ||
		    path->sp_at_call.offset < path->sp.offset)
			path->sp_at_call = path->sp;
		path->just_popped = false;
		return GOES_ON;
	default:
		if (cs_insn_group(follower->decoder, follower->insn, CS_GRP_JUMP))
			return jump(follower, path);
		apply(follower, path);
		return GOES_ON;
	}
}

static bool rule_at_return(const struct code_path *path, int64_t word, struct mw_rule *rule)
{
	const struct value chained = { .base = FROM_FP, .loaded = true };
	/* A frame pointer is the better witness: V8's functions pop their caller's arguments. */
	struct value cfa =
		same(path->fp, chained) ? plus(first_fp, 2 * word) : plus(path->sp, word);

	if (cfa.base == UNKNOWN || cfa.offset < word || cfa.offset > MAX_FRAME_BYTES)
		return false;
	/*
	 * A caller has a frame, if only to align the stack. With none, the call was one that never
	 * returns, and this is the end of the function after it.
	 */
	if (same(plus(cfa, -word), path->sp_at_call))
		return false;
	*rule = (struct mw_rule){ .kind = cfa.base == FROM_SP ? MW_RULE_SP : MW_RULE_FP,
				  .cfa_offset = (int32_t)cfa.offset,
				  .ra_offset = (int32_t)-word,
				  .guessed = true };
	if (path->fp.loaded && path->fp.base == cfa.base)
		rule->fp_offset = (int32_t)(path->fp.offset - cfa.offset);
	return true;
}

static bool ends_call(struct mw_follower *follower, uint64_t end)
{
	for (uint64_t len = 2; len <= MAX_CALL_BYTES; len++) {
		uint64_t addr = end - len;

		if (!decode(follower, &addr) || addr != end || follower->insn->id != X86_INS_CALL)
			continue;

		const cs_x86_op *to = &follower->insn->detail->x86.operands[0];

		if (to->type != X86_OP_IMM || (len == DIRECT_CALL_BYTES &&
					       mw_elf_loaded(follower->elf, (uint64_t)to->imm).len))
			return true;
	}
	return false;
}

/* With the function's entry as the start, the return address is where the stack pointer was. */
static bool rule_at_goal(const struct code_path *path, int64_t word, struct mw_rule *rule)
{
	bool by_sp = path->sp.base == FROM_SP && !path->sp.loaded && !same(path->fp, path->fp_slot);
	struct value base = by_sp ? path->sp : path->fp;

	if (base.base != FROM_SP || base.loaded || base.offset >= 0 ||
	    base.offset < -MAX_FRAME_BYTES ||
	    (word - base.offset) % (by_sp ? STACK_ALIGNMENT : word))
		return false;
	*rule = (struct mw_rule){ .kind = by_sp ? MW_RULE_SP : MW_RULE_FP,
				  .cfa_offset = (int32_t)(word - base.offset),
				  .ra_offset = (int32_t)-word,
				  .guessed = true };
	if (path->fp_slot.base == FROM_SP)
		rule->fp_offset = (int32_t)(path->fp_slot.offset - word);
	return true;
}

static bool search(struct mw_follower *follower, uint64_t from, bool after_call,
		   struct mw_rule *rule)
{
	struct code_path path = { .addr = from, .sp = { .base = FROM_SP }, .fp = first_fp };

	if (after_call)
		path.sp_at_call = path.sp;
	mw_map_clear(&follower->seen);
	follower->waiting.count = 0;
	MW_VEC_PUSH(&follower->waiting, path);
	for (size_t i = 0; i < follower->waiting.count; i++) {
		enum follow_outcome outcome = GOES_ON;

		for (path = follower->waiting.items[i]; outcome == GOES_ON;) {
			outcome = advance(follower, &path);
			if (path.addr == follower->goal)
				return rule_at_goal(&path, follower->word, rule);
		}
		if (outcome == RETURNS && !follower->goal &&
		    rule_at_return(&path, follower->word, rule))
			return true;
	}
	return false;
}

static bool starts_prologue(struct mw_follower *follower, uint64_t addr)
{
	const cs_insn *insn = follower->insn;

	if (!decode(follower, &addr))
		return false;

	const cs_x86_op *first = &insn->detail->x86.operands[0];

	return insn->id == X86_INS_ENDBR64 ||
	       (first->type == X86_OP_REG &&
		(insn->id == X86_INS_PUSH ||
		 (insn->id == X86_INS_SUB && first->reg == X86_REG_RSP)));
}

/* Whether the bytes before `at` could end a function: a return, padding, a call or a jump. */
static bool follows_function(const uint8_t *at)
{
	enum {
		RET = 0xc3,
		NOP = 0x90,
		INT3 = 0xcc,
		CALL = 0xe8,
		JUMP = 0xe9,
		SHORT_JUMP = 0xeb
	};

	return at[-1] == RET || at[-1] == NOP || at[-1] == INT3 || at[-1] == 0 ||
	       at[-2] == SHORT_JUMP || at[-DIRECT_CALL_BYTES] == CALL ||
	       at[-DIRECT_CALL_BYTES] == JUMP;
}

/* For a function that never returns: guess where it starts, and follow it from there. */
static bool search_from_entry(struct mw_follower *follower, uint64_t goal, struct mw_rule *rule)
{
	unsigned guesses = 0;

	follower->goal = goal;
	for (uint64_t back = 1; back < MAX_FUNCTION_BYTES && guesses < MAX_ENTRY_GUESSES; back++) {
		struct mw_bytes code =
			mw_elf_loaded(follower->elf, goal - back - DIRECT_CALL_BYTES);

		if (code.len <= DIRECT_CALL_BYTES)
			break;
		if (!follows_function(code.data + DIRECT_CALL_BYTES) ||
		    !starts_prologue(follower, goal - back))
			continue;
		if (search(follower, goal - back, false, rule))
			return true;
		guesses++;
	}
	return false;
}

struct mw_follower *mw_follower_new(const struct mw_arch *arch, Elf *elf)
{
	cs_mode mode = arch == &mw_arch_i386 ? CS_MODE_32 : CS_MODE_64;
	csh decoder = 0;

	if ((arch != &mw_arch_x86_64 && arch != &mw_arch_i386) ||
	    cs_open(CS_ARCH_X86, mode, &decoder) != CS_ERR_OK)
		return NULL;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);

	struct mw_follower *follower = mw_alloc(1, sizeof(*follower));

	*follower = (struct mw_follower){
		.elf = elf, .word = arch->word_bytes, .decoder = decoder, .insn = cs_malloc(decoder)
	};
	if (!follower->insn)
		mw_alloc_fail();
	return follower;
}

void mw_follower_free(struct mw_follower *follower)
{
	if (!follower)
		return;
	cs_free(follower->insn, 1);
	cs_close(&follower->decoder);
	MW_VEC_FREE(&follower->waiting);
	mw_map_clear(&follower->seen);
	free(follower);
}

bool mw_follow_code(struct mw_follower *follower, uint64_t addr, struct mw_rule *rule)
{
	follower->goal = 0;
	if (!ends_call(follower, addr + 1))
		return search(follower, addr, false, rule);
	/* A search can take milliseconds, and a browser has a hundred thousand calls to ask about.
	 */
	if (follower->chained >= CHAINED_ENOUGH &&
	    follower->chained / CHAINED_ODDS >= follower->unchained)
		return false;
	if (!search(follower, addr + 1, true, rule) && !search_from_entry(follower, addr + 1, rule))
		return false;
	if (rule->fp_offset == -2 * follower->word)
		follower->chained++;
	else
		follower->unchained++;
	return true;
}

#include <dwarf.h>

#include "rig.h"
#include "unwind/expression.h"
#include "unwind/follow.h"
#include "unwind/sigframe.h"

#define CODE_ADDR UINT64_C(0x10000)
#define STACK_ADDR UINT64_C(0x70000)

static struct mw_cursor cursor_on(const struct mw_arch *arch, const uint64_t *stack, size_t count)
{
	struct mw_cursor cursor = { .regs.arch = arch,
				    .window = (const uint8_t *)stack,
				    .window_addr = STACK_ADDR,
				    .window_bytes = count * sizeof(*stack) };

	mw_regs_put(&cursor.regs, arch->dwarf_sp, STACK_ADDR);
	return cursor;
}

/* An entry of the PLT has pushed a word by its eleventh byte. */
static void test_expression_of_the_plt(void **state)
{
	const Dwarf_Op ops[] = { { .atom = DW_OP_breg7, .number = 8 },
				 { .atom = DW_OP_breg16 },
				 { .atom = DW_OP_lit15 },
				 { .atom = DW_OP_and },
				 { .atom = DW_OP_lit11 },
				 { .atom = DW_OP_ge },
				 { .atom = DW_OP_lit3 },
				 { .atom = DW_OP_shl },
				 { .atom = DW_OP_plus } };
	struct mw_cursor cursor = cursor_on(&mw_arch_x86_64, NULL, 0);
	uint64_t cfa = 0;

	(void)state;
	for (uint64_t byte = 0; byte < 16; byte++) {
		cursor.regs.pc = CODE_ADDR + byte;
		assert_true(mw_expression_value(&cursor, ops, MW_COUNT(ops), &cfa));
		assert_int_equal(cfa, STACK_ADDR + (byte < 11 ? 8 : 16));
	}
}

static void test_bad_expressions_fail(void **state)
{
	const Dwarf_Op bad[][2] = {
		{ { .atom = DW_OP_lit1 }, { .atom = DW_OP_plus } },
		{ { .atom = DW_OP_lit1 }, { .atom = DW_OP_deref } },
		{ { .atom = DW_OP_lit1 }, { .atom = DW_OP_breg3 } },
		{ { .atom = DW_OP_lit1 }, { .atom = DW_OP_bregx, .number = 999 } },
		{ { .atom = DW_OP_lit1 }, { .atom = DW_OP_skip, .number = (uint64_t)-3 } },
	};
	struct mw_cursor cursor = cursor_on(&mw_arch_x86_64, NULL, 0);
	uint64_t value = 0;

	(void)state;
	for (size_t i = 0; i < MW_COUNT(bad); i++)
		assert_false(mw_expression_value(&cursor, bad[i], 2, &value));
}

static void test_signal_frame_of_aarch64(void **state)
{
	const uint32_t trampoline[] = { 0xd2801168, 0xd4000001 };
	const struct mw_bytes code = { (const uint8_t *)trampoline, sizeof(trampoline) };
	const struct mw_sigframe *sigframe = mw_sigframe_match(&mw_arch_aarch64, code);
	const size_t x0 = 39;
	uint64_t stack[80] = { 0 };
	struct mw_cursor cursor = cursor_on(&mw_arch_aarch64, stack, MW_COUNT(stack));

	(void)state;
	stack[x0 + 30] = CODE_ADDR + 4;
	stack[x0 + 32] = CODE_ADDR + 8;
	assert_null(mw_sigframe_match(&mw_arch_x86_64, code));
	assert_true(mw_sigframe_step(sigframe, &cursor));
	assert_int_equal(cursor.regs.dwarf[30], CODE_ADDR + 4);
	assert_int_equal(cursor.regs.pc, CODE_ADDR + 8);
	assert_false(cursor.pc_is_return);
}

static void count_rule(void *context, uint64_t pc, const struct mw_rule *rule)
{
	assert_true(pc > CODE_ADDR && rule->guessed);
	++*(unsigned *)context;
}

static const struct mw_stack *walk_chain(struct rig *rig, const uint64_t *stack, unsigned *learned)
{
	const struct mw_code_range range = { .addr = CODE_ADDR, .len_bytes = 0x100, .fd = -1 };
	const uint64_t inner[] = { CODE_ADDR + 0x11 };
	struct mw_regs regs = cursor_on(mw_arch_native(), NULL, 0).regs;
	const struct mw_walk walk = { .regs = &regs,
				      .pc_is_return = true,
				      .inner = inner,
				      .inner_count = 1,
				      .copy = stack,
				      .copy_addr = STACK_ADDR,
				      .copy_bytes = 4 * sizeof(*stack),
				      .learn = count_rule,
				      .context = learned };

	regs.pc = CODE_ADDR + 0x21;
	regs.signature_mask = UINT64_C(0x7f) << 48;
	mw_regs_put(&regs, regs.arch->dwarf_fp, STACK_ADDR);
	mw_image_map(rig->image, getpid(), &range);
	return mw_stacks_get(rig->feed.stacks, mw_image_walk(rig->image, &walk));
}

static void test_copied_chain_follows_the_inner_frames(void **state)
{
	struct rig *rig = *state;
	const uint64_t stack[] = { STACK_ADDR + 16, CODE_ADDR + 0x31, STACK_ADDR + 32,
				   CODE_ADDR + 0x41 };
	unsigned learned = 0;
	const struct mw_stack *found = walk_chain(rig, stack, &learned);

	assert_int_equal(found->depth, 4);
	assert_int_equal(learned, 3);
	for (uint64_t i = 0; i < 4; i++)
		assert_int_equal(mw_stacks_frame(rig->feed.stacks, found->frames[i])->offset,
				 CODE_ADDR + 0x10 * (i + 1));
}

static void test_chain_in_a_circle_ends(void **state)
{
	const uint64_t stack[] = { STACK_ADDR + 16, CODE_ADDR + 0x31, STACK_ADDR,
				   CODE_ADDR + 0x41 };
	unsigned learned = 0;

	assert_in_range(walk_chain(*state, stack, &learned)->depth, 4, RIG_DEPTH);
}

static uint64_t call_site;

__attribute__((noinline)) static void note_call_site(void)
{
	call_site = (uintptr_t)__builtin_return_address(0) - 1;
}

/* The rule for its own frame must lead to where it was called from. */
__attribute__((noinline)) static void check_realigned(struct rig *rig, size_t len_bytes)
{
	char aligned[64] __attribute__((aligned(64)));
	char *grown = __builtin_alloca(len_bytes);

	note_call_site();
	__asm__ volatile("" : : "r"(aligned), "r"(grown) : "memory");

	struct mw_rule rule = mw_image_rule(rig->image, call_site);
	const char *cfa = NULL;
	const void *caller = NULL;

	/* Other compilers and processors do without an expression. */
	if (rule.kind != MW_RULE_FULL)
		skip();
	assert_true(rule.realigned);
	memcpy(&cfa, (char *)__builtin_frame_address(0) + rule.cfa_offset, sizeof(cfa));
	memcpy(&caller, cfa + rule.ra_offset, sizeof(caller));
	assert_ptr_equal(caller, __builtin_return_address(0));
}

static void test_realigned_frame_has_a_brief_rule(void **state)
{
	rig_map_own_code(*state);
	check_realigned(*state, mw_image_code_count(((struct rig *)*state)->image));
}

static bool ends_direct_call(Elf *elf, uint64_t addr)
{
	struct mw_bytes call = mw_elf_loaded(elf, addr - 4);
	int32_t distance = 0;

	if (call.len < 5 || call.data[0] != 0xe8)
		return false;
	memcpy(&distance, call.data + 1, sizeof(distance));
	return distance > -(1 << 21) && distance < (1 << 21);
}

/* The C library's own table is the oracle for what its instructions do. */
static void test_followed_code_agrees_with_the_table(void **state)
{
	struct rig *rig = *state;
	unsigned calls = 0;
	unsigned right = 0;
	unsigned wrong = 0;

	if (mw_arch_native() != &mw_arch_x86_64)
		skip();
	rig_map_own_code(rig);

	const struct mw_code *libc = mw_image_code_at(rig->image, (uintptr_t)sbrk);
	Elf *elf = mw_module_elf(libc->module);
	struct mw_follower *follower = mw_follower_new(&mw_arch_x86_64, elf);

	for (uint64_t pc = libc->addr; pc < libc->addr + libc->len_bytes; pc++) {
		if (pc % 8 || !ends_direct_call(elf, pc - libc->bias))
			continue;

		struct mw_rule table = mw_image_rule(rig->image, pc);
		struct mw_rule found;

		calls += table.kind == MW_RULE_SP;
		if (table.kind != MW_RULE_SP || !mw_follow_code(follower, pc - libc->bias, &found))
			continue;
		if (found.kind == table.kind && found.cfa_offset == table.cfa_offset &&
		    found.fp_offset == table.fp_offset)
			right++;
		else
			wrong++;
	}
	mw_follower_free(follower);
	print_message("%u calls: %u right, %u wrong\n", calls, right, wrong);
	assert_true(right > calls * 85 / 100);
	assert_true(wrong < calls / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_expression_of_the_plt),
		cmocka_unit_test(test_bad_expressions_fail),
		cmocka_unit_test(test_signal_frame_of_aarch64),
		RIG_TEST(test_copied_chain_follows_the_inner_frames),
		RIG_TEST(test_chain_in_a_circle_ends),
		RIG_TEST(test_realigned_frame_has_a_brief_rule),
		RIG_TEST(test_followed_code_agrees_with_the_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

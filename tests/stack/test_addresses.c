/* Frames and variables, against their real addresses in this process. */
#include <dlfcn.h>
#include <stdio.h>

#include "rig.h"
#include "symbols/data.h"
#include "unwind/variables.h"

#define LEVELS 3

static char in_data[100] = "set";
static char in_bss[1 << 20]; /* Most of it lies past the file's last mapping. */
static const char in_rodata[64] = "fixed";
static __thread char first_tls[24] = "set";
static __thread char second_tls[40];

static void check_variable(struct rig *rig, const char *name, const void *start, size_t len_bytes)
{
	const uint64_t addr = (uintptr_t)start;
	const struct mw_variable found = mw_image_find_variable(rig->image, name);

	assert_non_null(found.symbol);
	assert_int_equal(found.addr, addr);
	assert_true(found.symbol->len_bytes >= len_bytes); /* A sanitizer may add to it. */
	assert_int_equal(mw_image_variable_at(rig->image, addr).addr, addr);
	assert_int_equal(mw_image_variable_at(rig->image, addr + len_bytes - 1).addr, addr);
	assert_int_not_equal(mw_image_variable_at(rig->image, addr + found.symbol->len_bytes).addr,
			     addr);
}

static void test_variables_of_the_program(void **state)
{
	struct rig *rig = *state;

	rig_map_own_code(rig);
	check_variable(rig, "in_data", in_data, sizeof(in_data));
	check_variable(rig, "in_bss", in_bss, sizeof(in_bss));
	check_variable(rig, "in_rodata", in_rodata, sizeof(in_rodata));
	assert_string_equal(mw_image_variable_at(rig->image, (uintptr_t)&in_bss[5000]).symbol->name,
			    "in_bss");
}

static void test_variables_of_a_library(void **state)
{
	struct rig *rig = *state;

	rig_map_own_code(rig);
	check_variable(rig, "_IO_2_1_stderr_", stderr, sizeof(FILE));
	/* The program may have a copy of this one, and then that is the one in use. */
	check_variable(rig, "stderr", (const void *)&stderr, sizeof(void *));
}

static void test_what_is_no_variable(void **state)
{
	struct rig *rig = *state;

	rig_map_own_code(rig);
	assert_null(mw_image_find_variable(rig->image, "in_bs").symbol);
	assert_null(mw_image_find_variable(rig->image, "main").symbol);
	assert_null(mw_image_variable_at(rig->image, (uintptr_t)check_variable).symbol);
	assert_null(mw_image_variable_at(rig->image, (uintptr_t)rig).symbol);
	assert_null(mw_image_variable_at(rig->image, (uintptr_t)&rig).symbol);
	assert_null(mw_image_variable_at(rig->image, (uintptr_t)first_tls).symbol);
}

static void test_thread_local_variables(void **state)
{
	struct rig *rig = *state;
	void *program = dlopen(NULL, RTLD_NOW);
	char *block = NULL;

	rig_map_own_code(rig);
	assert_int_equal(dlinfo(program, RTLD_DI_TLS_DATA, (void *)&block), 0);

	const struct mw_variable first = mw_image_find_variable(rig->image, "first_tls");
	const struct mw_variable second = mw_image_find_variable(rig->image, "second_tls");

	assert_true(first.symbol && first.symbol->is_tls);
	assert_ptr_equal(block + first.addr, first_tls);
	assert_ptr_equal(block + second.addr, second_tls);
	assert_ptr_equal(mw_module_tls_at(first.module, first.addr), first.symbol);
	assert_ptr_equal(mw_module_tls_at(first.module, second.addr + sizeof(second_tls) - 1),
			 second.symbol);
	assert_ptr_not_equal(mw_module_data_at(first.module, second.addr), second.symbol);
	dlclose(program);
}

/* What the compiler says of a function's caller. */
struct expected_frame {
	uint64_t pc, sp;
};

/* Walks from its caller, whose frame pointer the unwind tables may need. */
static __attribute__((noinline)) const struct mw_stack *walk_caller(struct rig *rig,
								    mw_unwound_frames *frames)
{
	const struct mw_arch *arch = mw_arch_native();
	const uint64_t *record = __builtin_frame_address(0);
	struct mw_regs regs = { .arch = arch,
				.pc = (uintptr_t)__builtin_return_address(0),
				.known = 1U << arch->dwarf_sp | 1U << arch->dwarf_fp };
	const struct mw_walk walk = {
		.regs = &regs, .pc_is_return = true, .tid = getpid(), .frames = frames
	};

	regs.dwarf[arch->dwarf_sp] = (uintptr_t)__builtin_dwarf_cfa();
	regs.dwarf[arch->dwarf_fp] = record[0];
	return mw_stacks_get(rig->feed.stacks, mw_image_walk(rig->image, &walk));
}

/* NOLINTNEXTLINE(misc-no-recursion): it makes the frames. */
static __attribute__((noinline)) const struct mw_stack *
descend(struct rig *rig, mw_unwound_frames *frames, struct expected_frame *expected, int level)
{
	const struct mw_stack *volatile stack = NULL; /* No tail call. */

	expected[level] = (struct expected_frame){ (uintptr_t)__builtin_return_address(0),
						   (uintptr_t)__builtin_dwarf_cfa() };
	stack = level ? descend(rig, frames, expected, level - 1) : walk_caller(rig, frames);
	return stack;
}

static void test_frames_have_their_stack_pointers(void **state)
{
	struct rig *rig = *state;
	struct expected_frame expected[LEVELS];
	mw_unwound_frames frames = { 0 };

	rig_map_own_code(rig);
	descend(rig, &frames, expected, 0); /* The next walk replaces these. */

	const struct mw_stack *stack = descend(rig, &frames, expected, LEVELS - 1);

	assert_in_range(stack->depth, LEVELS + 2, RIG_DEPTH);
	assert_int_equal(frames.count, stack->depth);
	for (size_t i = 0; i < frames.count; i++)
		assert_int_equal(frames.items[i].frame, stack->frames[i]);
	for (size_t i = 0; i < LEVELS; i++) {
		assert_int_equal(frames.items[i + 1].pc, expected[i].pc);
		assert_int_equal(frames.items[i + 1].sp, expected[i].sp);
		assert_true(frames.items[i + 1].pc_is_return && !frames.items[i + 1].sp_is_vague);
	}
	assert_in_range((uintptr_t)__builtin_frame_address(0), frames.items[LEVELS].sp,
			frames.items[LEVELS + 1].sp - 1);
	MW_VEC_FREE(&frames);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_variables_of_the_program),
		RIG_TEST(test_variables_of_a_library),
		RIG_TEST(test_what_is_no_variable),
		RIG_TEST(test_thread_local_variables),
		RIG_TEST(test_frames_have_their_stack_pointers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Plans and trampolines for both processors; the host's own are also run. */
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <capstone/capstone.h>
#include <cmocka.h>

#include "arch/arch.h"
#include "arch/patch.h"
#include "util/alloc.h"

#define ENTRY UINT64_C(0x10000)
#define NEARBY UINT64_C(0x20000)
#define FAR_AWAY UINT64_C(0x7000020000)
#define X86 EM_X86_64
#define ARM EM_AARCH64

/*
 * Bytes, or words, in hexadecimal. What follows a | lies after the function. What comes before
 * a > runs first, and falls into it.
 */
struct sample {
	uint16_t machine;
	const char *hex;
};

struct loaded {
	uint8_t bytes[256];
	size_t prelude_bytes;
	struct mw_patch_code code;
};

static void load(const struct sample *sample, struct loaded *loaded)
{
	size_t unit = sample->machine == ARM ? 4 : 1;
	size_t at = 0;

	*loaded = (struct loaded){ .code.machine = sample->machine };
	for (char *text = (char *)sample->hex; *text; at += unit) {
		uint32_t value = (uint32_t)strtoul(text, &text, 16);

		memcpy(loaded->bytes + at, &value, unit);
		if (strncmp(text, " |", 2) == 0) {
			loaded->code.len_bytes = at + unit - loaded->prelude_bytes;
			text += 2;
		} else if (strncmp(text, " >", 2) == 0) {
			loaded->prelude_bytes = at + unit;
			text += 2;
		}
	}
	loaded->code.bytes = loaded->bytes + loaded->prelude_bytes;
	loaded->code.room_bytes = at - loaded->prelude_bytes;
	if (!loaded->code.len_bytes)
		loaded->code.len_bytes = loaded->code.room_bytes;
}

static enum mw_patch_verdict plan(const struct sample *sample, struct mw_patch *patch)
{
	struct loaded loaded;

	load(sample, &loaded);
	return mw_patch_plan(&loaded.code, patch);
}

static void test_verdicts(void **state)
{
	static const struct {
		struct sample sample;
		enum mw_patch_verdict verdict;
	} cases[] = {
		{ { X86, "31 c0 c3" }, MW_PATCH_TOO_SHORT },
		{ { X86, "31 c0 c3 | 55 48 89 e5" }, MW_PATCH_TOO_SHORT },
		{ { X86, "31 c0 c3 | 90" }, MW_PATCH_TOO_SHORT },
		{ { X86, "31 c0 c3 | 66 90" }, MW_PATCH_OK },
		{ { X86, "c3 | cc cc cc cc" }, MW_PATCH_OK },
		{ { X86, "f3 0f 1e fa 31 c0 c3" }, MW_PATCH_TOO_SHORT },
		{ { X86, "48 89 f8 48 01 c0 06 c3" }, MW_PATCH_UNDECODABLE },
		/* vbroadcasti128 and vgf2p8affineqb, which Capstone 4 lacks; one that is cut off.
		 */
		{ { X86, "48 89 f8 48 01 c0 c4 e2 7d 5a 07 c3" }, MW_PATCH_OK },
		{ { X86, "48 89 f8 48 01 c0 62 f3 fd 48 ce 84 87 06 06 06 06 06 c3" },
		  MW_PATCH_OK },
		{ { X86, "48 89 f8 48 01 c0 c4 e2 7d 5a 87 c3" }, MW_PATCH_UNDECODABLE },
		/* A syscall; a call that returns into the jump; one through the stack. */
		{ { X86, "31 c0 0f 05 90 c3" }, MW_PATCH_IMMOVABLE },
		{ { X86, "50 ff d7 59 90 c3" }, MW_PATCH_IMMOVABLE },
		{ { X86, "50 ff 54 24 10 59 c3" }, MW_PATCH_IMMOVABLE },
		/* A loop with a call in it; one beside a switch; code that nothing here reaches. */
		{ { X86, "53 89 fb e8 00 10 00 00 ff cb 75 f5 5b c3" }, MW_PATCH_IMMOVABLE },
		{ { X86, "ff cf 48 01 f0 75 f9 ff e0" }, MW_PATCH_BRANCHED_INTO },
		{ { X86, "31 c0 c3 b0 01 c3" }, MW_PATCH_BRANCHED_INTO },
		/* Over a lock prefix, into the middle of an instruction. */
		{ { X86, "74 01 f0 ff 07 c3" }, MW_PATCH_BRANCHED_INTO },
		{ { ARM, "d65f03c0" }, MW_PATCH_OK },
		{ { ARM, "d503245f" }, MW_PATCH_TOO_SHORT },
		{ { ARM, "d4000001 d65f03c0" }, MW_PATCH_IMMOVABLE },
		{ { ARM, "885f7c01 88027c01 35ffffc2 d65f03c0" }, MW_PATCH_IMMOVABLE },
		{ { ARM, "d63f03c0 d65f03c0" }, MW_PATCH_IMMOVABLE },
		{ { EM_386, "55 89 e5 31 c0 5d c3" }, MW_PATCH_UNKNOWN_MACHINE },
	};
	struct mw_patch patch;

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++)
		assert_string_equal(mw_patch_reason(plan(&cases[i].sample, &patch)),
				    mw_patch_reason(cases[i].verdict));
}

static void test_go_is_refused(void **state)
{
	struct loaded loaded;
	struct mw_patch patch;

	(void)state;
	load(&(struct sample){ X86, "49 3b 66 10 76 01 c3 c3" }, &loaded);
	assert_int_equal(mw_patch_plan(&loaded.code, &patch), MW_PATCH_OK);
	loaded.code.is_go = true;
	assert_int_equal(mw_patch_plan(&loaded.code, &patch), MW_PATCH_GO);
}

/* Capstone's versions differ in whether they put # before an address. */
static void assert_reads(uint16_t machine, const uint8_t *bytes, size_t len_bytes, uint64_t addr,
			 const char *expected)
{
	char text[1024] = "";
	cs_insn *insns = NULL;
	csh handle = 0;
	size_t end = 0;

	assert_int_equal(machine == X86 ? cs_open(CS_ARCH_X86, CS_MODE_64, &handle)
					: cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle),
			 CS_ERR_OK);

	size_t count = cs_disasm(handle, bytes, len_bytes, addr, 0, &insns);

	for (size_t i = 0; i < count; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%s%s%s",
			 i ? "; " : "",
			 strcmp(insns[i].mnemonic, "movz") != 0 ? insns[i].mnemonic : "mov",
			 *insns[i].op_str ? " " : "", insns[i].op_str);
	for (size_t at = 0; text[at]; at++)
		if (text[at] != '#')
			text[end++] = text[at];
	text[end] = '\0';
	cs_free(insns, count);
	cs_close(&handle);
	assert_string_equal(text, expected);
}

static void test_trampolines_read_as_expected(void **state)
{
	static const struct {
		struct sample sample;
		uint64_t addr;
		const char *text;
	} cases[] = {
		{ { X86, "48 83 3d 00 01 00 00 07 c3" },
		  NEARBY,
		  "cmp qword ptr [rip - 0xff00], 7; jmp 0x10008" },
		{ { X86, "66 c7 05 00 01 00 00 34 12 c3" },
		  NEARBY,
		  "mov word ptr [rip - 0xff00], 0x1234; jmp 0x10009" },
		{ { X86, "48 85 ff 74 10 c3" }, NEARBY, "test rdi, rdi; je 0x10015; jmp 0x10005" },
		{ { X86, "50 e8 00 01 00 00 59 c3" },
		  NEARBY,
		  "push rax; push 0x10006; mov dword ptr [rsp + 4], 0; jmp 0x10106" },
		{ { X86, "48 8b 35 00 01 00 00 c3" },
		  FAR_AWAY,
		  "lea rsp, [rsp - 0x80]; push rdi; movabs rdi, 0x10107; mov rsi, qword ptr [rdi]; "
		  "pop rdi; lea rsp, [rsp + 0x80]; jmp qword ptr [rip]" },
		{ { ARM, "10000803 d65f03c0" },
		  NEARBY,
		  "mov x3, 0x100; movk x3, 0x1, lsl 16; b 0x10004" },
		{ { ARM, "f0ffffe3 d65f03c0" }, NEARBY, "mov x3, 0xf000; b 0x10004" },
		{ { ARM, "98000802 d65f03c0" },
		  NEARBY,
		  "mov x2, 0x100; movk x2, 0x1, lsl 16; ldrsw x2, [x2]; b 0x10004" },
		{ { ARM, "9c000801 d65f03c0" },
		  NEARBY,
		  "mov x16, 0x100; movk x16, 0x1, lsl 16; ldr q1, [x16]; b 0x10004" },
		{ { ARM, "b4000800 d65f03c0" },
		  NEARBY,
		  "cbz x0, 0x20008; b 0x2000c; b 0x10100; b 0x10004" },
		{ { ARM, "94000040 d65f03c0" },
		  NEARBY,
		  "mov x30, 0x4; movk x30, 0x1, lsl 16; b 0x10100" },
		/* x16 is in use, so x17 carries the way back, which has no landing pad. */
		{ { ARM, "aa0003f0 d65f03c0" },
		  FAR_AWAY,
		  "mov x16, x0; mov x17, 0x4; movk x17, 0x1, lsl 16; ret x17" },
	};
	struct mw_trampoline trampoline;
	struct mw_patch patch;

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++) {
		assert_int_equal(plan(&cases[i].sample, &patch), MW_PATCH_OK);
		assert_true(mw_patch_relocate(&patch, ENTRY, cases[i].addr, &trampoline));
		assert_reads(patch.machine, trampoline.bytes, trampoline.len_bytes, cases[i].addr,
			     cases[i].text);
	}
}

static void test_landing_pads_stay_first(void **state)
{
	const uint32_t signing[] = { 0xd503245f, 0x14003fff }; /* bti c; b NEARBY */
	const uint32_t moved[] = { 0xd503233f, 0xa9bf7bfd, 0x17ffc000 };
	uint8_t jump[MW_PATCH_MAX_JUMP];
	struct mw_trampoline trampoline;
	struct mw_patch patch;

	(void)state;
	plan(&(struct sample){ X86, "f3 0f 1e fa 55 48 89 e5 53 c3" }, &patch);
	assert_int_equal(patch.offset, 4);
	assert_true(mw_patch_jump(&patch, ENTRY, NEARBY, jump));
	assert_reads(X86, jump, patch.jump_bytes, ENTRY + 4, "jmp 0x20000");
	plan(&(struct sample){ ARM, "d503245f aa0103e0 d65f03c0" }, &patch);
	assert_int_equal(patch.offset, 4);
	assert_int_equal(patch.jump_bytes, 4);

	/* paciasp signs in the trampoline, and bti takes over its other duty. */
	plan(&(struct sample){ ARM, "d503233f a9bf7bfd a8c17bfd d65f0bff" }, &patch);
	assert_int_equal(patch.offset, 0);
	assert_int_equal(patch.jump_bytes, sizeof(signing));
	assert_true(mw_patch_jump(&patch, ENTRY, NEARBY, jump));
	assert_memory_equal(jump, signing, sizeof(signing));
	assert_true(mw_patch_relocate(&patch, ENTRY, NEARBY, &trampoline));
	assert_int_equal(trampoline.len_bytes, sizeof(moved));
	assert_memory_equal(trampoline.bytes, moved, sizeof(moved));
}

static void test_reach(void **state)
{
	static const struct sample samples[] = { { X86, "b8 01 00 00 00 c3" },
						 { ARM, "d65f03c0" } };
	uint8_t jump[MW_PATCH_MAX_JUMP];
	struct mw_patch patch;

	(void)state;
	for (size_t i = 0; i < MW_COUNT(samples); i++) {
		uint16_t machine = samples[i].machine;
		uint64_t reach = mw_patch_reach(machine);

		plan(&samples[i], &patch);
		assert_true(mw_patch_jump(&patch, FAR_AWAY, FAR_AWAY + reach, jump));
		assert_true(mw_patch_jump(&patch, FAR_AWAY, FAR_AWAY - reach, jump));
		assert_false(mw_patch_jump(&patch, FAR_AWAY, FAR_AWAY + reach + (2 << 20), jump));
	}
}

static void test_threads_move_with_their_instruction(void **state)
{
	struct mw_trampoline trampoline;
	struct mw_patch patch;

	(void)state;
	/* push; je, which grows by 4 bytes; xor; then ret. */
	plan(&(struct sample){ X86, "53 74 10 31 c0 c3" }, &patch);
	assert_true(mw_patch_relocate(&patch, ENTRY, NEARBY, &trampoline));
	assert_int_equal(mw_patch_move_pc(&patch, ENTRY, &trampoline, ENTRY), ENTRY);
	assert_int_equal(mw_patch_move_pc(&patch, ENTRY, &trampoline, ENTRY + 1), NEARBY + 1);
	assert_int_equal(mw_patch_move_pc(&patch, ENTRY, &trampoline, ENTRY + 3), NEARBY + 7);
	assert_int_equal(mw_patch_move_pc(&patch, ENTRY, &trampoline, ENTRY + 5), ENTRY + 5);
	assert_int_equal(mw_patch_move_pc(&patch, ENTRY, &trampoline, ENTRY - 1), ENTRY - 1);
}

/* Functions of one argument. Each depends on its address, or on what follows it. */
static const struct sample runnable[] = {
	/* lea; a load that adds; a comparison with an immediate; an SSE load. */
	{ X86, "48 8d 05 10 00 00 00 48 01 f8 c3 | 90 90 90" },
	{ X86, "48 03 3d 08 00 00 00 48 89 f8 0f 1f 40 00 c3 | 01 02 03 04 05 06 07 08" },
	{ X86, "80 3d 08 00 00 00 2a 0f 94 c0 48 0f b6 c0 c3 | 2a" },
	{ X86, "f3 0f 7e 05 07 00 00 00 66 48 0f 7e c0 90 c3 | 01 02 03 04 05 06 07 08" },
	/* A push from memory. */
	{ X86, "ff 35 09 00 00 00 58 48 01 f8 0f 1f 40 00 c3 | 01 02 03 04 05 06 07 08" },
	/* A store to the red zone before a far operand. */
	{ X86, "48 89 7c 24 f8 > 48 8d 05 00 00 00 00 48 03 44 24 f8 c3" },
	/* je; jrcxz; a short jump; a loop from the entry; one that starts within the jump. */
	{ X86, "48 85 ff 74 0a b8 01 00 00 00 0f 1f 40 00 c3 b8 02 00 00 00 c3" },
	{ X86, "48 89 f9 e3 0a b8 01 00 00 00 0f 1f 40 00 c3 b8 02 00 00 00 c3" },
	{ X86, "eb 0e | 90 90 90 90 90 90 90 90 90 90 90 90 90 90 48 8d 47 05 c3" },
	{ X86, "48 83 c7 07 48 83 ff 64 72 f6 48 89 f8 c3" },
	{ X86, "31 c0 48 01 f8 48 ff cf 79 f8 0f 1f 40 00 c3" },
	/* Calls of a function that returns its return address: direct, and through a register. */
	{ X86, "e8 01 00 00 00 c3 | 48 8b 04 24 c3" },
	{ X86, "48 8d 05 08 00 00 00 66 90 > 0f 1f 00 ff d0 c3 | 48 8b 04 24 c3" },
	/* A jump through memory, which the function fills in first. */
	{ X86, "48 8d 05 0d 00 00 00 48 89 05 0b 00 00 00 > ff 25 05 00 00 00 | 48 8d 47 09 c3" },
	{ X86, "f3 0f 1e fa 48 8d 05 10 00 00 00 48 01 f8 0f 1f 40 00 c3" },

	/* adr; adrp; literals of w, x, sw, d; a prefetch. */
	{ ARM, "70000801 8b010000 d503201f d65f03c0" },
	{ ARM, "f0ffffe1 8b010000 d503201f d65f03c0" },
	{ ARM, "18000081 8b010000 d503201f d65f03c0 | 87654321" },
	{ ARM, "58000081 8b010000 d503201f d65f03c0 | 87654321 12345678" },
	{ ARM, "98000081 8b010000 d503201f d65f03c0 | 87654321" },
	{ ARM, "5c000081 9e660020 d503201f d65f03c0 | 87654321 12345678" },
	{ ARM, "d8000080 91000400 d503201f d65f03c0" },
	/* cbz; tbnz; b.eq; b; a loop from the entry. */
	{ ARM, "b4000080 d2800020 d503201f d65f03c0 d2800040 d65f03c0" },
	{ ARM, "37000080 d2800020 d503201f d65f03c0 d2800040 d65f03c0" },
	{ ARM, "f100041f > 54000060 d2800020 d65f03c0 d2800040 d65f03c0" },
	{ ARM, "14000004 | d503201f d503201f d503201f 91001400 d65f03c0" },
	{ ARM, "91001c00 f101901f 54ffffc3 d65f03c0" },
	/* bl and blr, of a function that returns its return address. */
	{ ARM, "aa1e03e1 d503201f d503201f > 94000002 d65f0020 | aa1e03e0 d65f03c0" },
	{ ARM, "aa1e03e1 10000082 d503201f > d63f0040 d65f0020 | aa1e03e0 d65f03c0" },
	/* x16 carries a value across the way back; bti; a signed return address. */
	{ ARM, "aa0003f0 d503201f d503201f d503201f 91000600 d65f03c0" },
	{ ARM, "d503245f 10000801 8b010000 d503201f d65f03c0" },
	{ ARM, "d503233f a9bf7bfd 91000400 a8c17bfd d50323bf d65f03c0" },
};

static uint64_t run(uint8_t *code, uint64_t argument)
{
	return ((uint64_t(*)(uint64_t))code)(argument);
}

static void write_code(uint8_t *to, const uint8_t *bytes, size_t len_bytes)
{
	memcpy(to, bytes, len_bytes);
	__builtin___clear_cache((char *)to, (char *)to + len_bytes);
}

/* A jump that goes anywhere: through the word that follows it. */
static void write_stub(uint8_t *stub, uint16_t machine, const uint8_t *destination)
{
	struct loaded jump;

	load(&(struct sample){ machine,
			       machine == X86 ? "ff 25 00 00 00 00" : "58000050 d61f0200" },
	     &jump);
	memcpy(jump.bytes + jump.code.len_bytes, (const void *)&destination, sizeof(destination));
	write_code(stub, jump.bytes, jump.code.len_bytes + sizeof(destination));
}

static void compare_runs(const struct sample *sample, uint8_t *start, uint8_t *stub,
			 uint8_t *destination)
{
	uint8_t jump[MW_PATCH_MAX_JUMP];
	struct mw_trampoline trampoline;
	struct mw_patch patch;
	struct loaded loaded;
	uint64_t expected[3];

	load(sample, &loaded);

	uint8_t *entry = start + loaded.prelude_bytes;

	assert_int_equal(mw_patch_plan(&loaded.code, &patch), MW_PATCH_OK);
	write_code(start, loaded.bytes, loaded.prelude_bytes + loaded.code.room_bytes);
	for (size_t i = 0; i < MW_COUNT(expected); i++)
		expected[i] = run(start, i);
	assert_true(
		mw_patch_relocate(&patch, (uintptr_t)entry, (uintptr_t)destination, &trampoline));
	write_code(destination, trampoline.bytes, trampoline.len_bytes);
	write_stub(stub, patch.machine, destination);
	assert_true(mw_patch_jump(&patch, (uintptr_t)entry, (uintptr_t)stub, jump));
	write_code(entry + patch.offset, jump, patch.jump_bytes);
	for (size_t i = 0; i < MW_COUNT(expected); i++)
		assert_int_equal(run(start, i), expected[i]);
}

static void test_patched_functions_behave_as_before(void **state)
{
	const size_t span_bytes = (size_t)5 << 30;
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	uint8_t *near = mmap(NULL, span_bytes + page, PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	uint8_t *far = near + span_bytes;

	(void)state;
	if (near == MAP_FAILED || mprotect(near, page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 ||
	    mprotect(far, page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		skip();
	for (const struct sample *sample = runnable; sample < runnable + MW_COUNT(runnable);
	     sample++) {
		if (sample->machine != mw_arch_native()->elf_machine)
			continue;
		compare_runs(sample, near, near + 512, near + 1024);
		compare_runs(sample, near, near + 512, far);
	}
	munmap(near, span_bytes + page);
}

static void test_every_sample_relocates_far(void **state)
{
	struct mw_trampoline trampoline;
	struct mw_patch patch;

	(void)state;
	for (size_t i = 0; i < MW_COUNT(runnable); i++) {
		assert_int_equal(plan(&runnable[i], &patch), MW_PATCH_OK);
		assert_true(mw_patch_relocate(&patch, ENTRY, FAR_AWAY, &trampoline));
	}
}

static void mark_source(void *sources, int64_t source, int64_t target, bool is_call)
{
	(void)target, (void)is_call;
	((unsigned *)sources)[source]++;
}

static void test_a_sweep_finds_each_long_branch_once_at_any_offset(void **state)
{
	static const uint8_t alphabet[] = { 0x00, 0x0e, 0x0f, 0x0f, 0x7f, 0x80, 0x8f,
					    0x90, 0xe7, 0xe8, 0xe9, 0xea, 0x68, 0xff };
	unsigned seed = 1;

	(void)state;
	for (size_t round = 0; round < 2000; round++) {
		uint8_t bytes[48];
		unsigned sources[sizeof(bytes)] = { 0 };
		const size_t len = round % sizeof(bytes);

		for (size_t i = 0; i < len; i++)
			bytes[i] = alphabet[(size_t)rand_r(&seed) % sizeof(alphabet)];
		mw_patch_sweep(
			&(struct mw_patch_code){ .machine = X86, .bytes = bytes, .len_bytes = len },
			mark_source, sources);
		for (size_t i = 0; i < len; i++)
			assert_int_equal(sources[i],
					 (i + 5 <= len && (bytes[i] == 0xe8 || bytes[i] == 0xe9)) ||
						 (i + 6 <= len && bytes[i] == 0x0f &&
						  bytes[i + 1] >> 4 == 8));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_verdicts),
		cmocka_unit_test(test_go_is_refused),
		cmocka_unit_test(test_trampolines_read_as_expected),
		cmocka_unit_test(test_landing_pads_stay_first),
		cmocka_unit_test(test_reach),
		cmocka_unit_test(test_a_sweep_finds_each_long_branch_once_at_any_offset),
		cmocka_unit_test(test_threads_move_with_their_instruction),
		cmocka_unit_test(test_patched_functions_behave_as_before),
		cmocka_unit_test(test_every_sample_relocates_far),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

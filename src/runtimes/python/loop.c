#include "runtimes/python/loop.h"

#include "runtimes/python/detect.h"
#include "util/vec.h"

/* A conditional jump of x86_64 with a distance of 32 bits. gcc splits functions only there. */
enum {
	JUMP_ESCAPE = 0x0f,
	JUMP_OPCODE = 0x80,
	JUMP_CONDITIONS = 0x0f,
	JUMP_BYTES = 6,
};

#define FEWEST_JUMPS 16
#define LAST_BLOCK_BYTES 32

typedef MW_VEC(uint64_t) addresses;

static int compare_addresses(const void *left, const void *right)
{
	const uint64_t first = *(const uint64_t *)left;
	const uint64_t second = *(const uint64_t *)right;

	return (first > second) - (first < second);
}

static void find_jumps_out(const struct mw_python_loop *loop, struct mw_bytes code,
			   addresses *targets)
{
	for (size_t at = 0; at + JUMP_BYTES <= MW_MIN(code.len, loop->len_bytes); at++) {
		const uint8_t *jump = code.data + at;
		const uint64_t target =
			loop->addr + at + JUMP_BYTES + (uint64_t)(int64_t)mw_python_int(jump, 2);

		if (jump[0] == JUMP_ESCAPE && (jump[1] & ~JUMP_CONDITIONS) == JUMP_OPCODE &&
		    target - loop->addr >= loop->len_bytes)
			MW_VEC_PUSH(targets, target);
	}
}

/* Once stripped it has no symbol. Bytes that only look like a jump lead far from the others. */
static void find_cold_part(struct mw_python_loop *loop, struct mw_bytes code)
{
	addresses targets = { 0 };

	find_jumps_out(loop, code, &targets);
	if (targets.count >= FEWEST_JUMPS) {
		const uint64_t *sorted = targets.items;
		size_t first = targets.count / 2;
		size_t last = first;

		qsort(targets.items, targets.count, sizeof(*sorted), compare_addresses);
		while (first && sorted[first] - sorted[first - 1] < loop->len_bytes)
			first--;
		while (last + 1 < targets.count &&
		       sorted[last + 1] - sorted[last] < loop->len_bytes)
			last++;
		loop->cold_addr = sorted[first];
		loop->cold_bytes = sorted[last] - sorted[first] + LAST_BLOCK_BYTES;
	}
	MW_VEC_FREE(&targets);
}

struct mw_python_loop mw_python_find_loop(struct mw_module *module)
{
	const struct mw_elf_symbol function = mw_python_export(module, "_PyEval_EvalFrameDefault");
	struct mw_python_loop loop = { .addr = function.addr, .len_bytes = function.len_bytes };
	Elf *elf = mw_module_elf(module);
	GElf_Ehdr header;

	if (gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64)
		find_cold_part(&loop, mw_elf_loaded(elf, loop.addr));
	return loop;
}

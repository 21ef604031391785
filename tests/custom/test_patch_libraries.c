/*
 * Every function of the real libraries that are installed, of either processor. The disassembler
 * says which addresses the displaced instructions refer to; the trampoline must refer to the same.
 */
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <capstone/capstone.h>
#include <cmocka.h>

#include "arch/patch.h"
#include "util/alloc.h"
#include "util/scoped.h"

#define BIAS UINT64_C(0x7f0000000000)
#define TRAMPOLINE (BIAS - 0x10000)
#define FAR_TRAMPOLINE UINT64_C(0x10000)
#define ALIGNMENT 16

struct library {
	const char *path;
	uint16_t machine;
	csh handle;
	size_t functions, patchable;
};

struct references {
	uint64_t addr[2 * MW_PATCH_MAX_STEPS];
	size_t count;
};

static void add(struct references *references, uint64_t addr)
{
	assert_true(references->count < MW_COUNT(references->addr));
	references->addr[references->count++] = addr;
}

static void read_x86(csh handle, const cs_insn *insn, struct references *references)
{
	for (size_t i = 0; i < insn->detail->x86.op_count; i++) {
		const cs_x86_op *operand = &insn->detail->x86.operands[i];

		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			add(references, insn->address + insn->size + (uint64_t)operand->mem.disp);
		if (operand->type == X86_OP_IMM && (cs_insn_group(handle, insn, CS_GRP_JUMP) ||
						    cs_insn_group(handle, insn, CS_GRP_CALL)))
			add(references, (uint64_t)operand->imm);
	}
}

/* Here an address is an immediate near BIAS, or is put together by a move and movk. */
static void read_arm(const cs_insn *insn, uint64_t *constant, struct references *references)
{
	const cs_arm64 *detail = &insn->detail->arm64;
	const cs_arm64_op *last = &detail->operands[detail->op_count ? detail->op_count - 1 : 0];

	if (!detail->op_count || last->type != ARM64_OP_IMM)
		return;
	*constant = (insn->id == ARM64_INS_MOVK ? *constant : 0) | (uint64_t)last->imm
									   << last->shift.value;
	if (*constant - BIAS < UINT32_MAX &&
	    (insn->id == ARM64_INS_MOVK || !strstr(insn->mnemonic, "mov")))
		add(references, *constant);
}

static struct references references_of(const struct library *library, const uint8_t *bytes,
				       size_t len_bytes, uint64_t addr)
{
	struct references references = { .count = 0 };
	cs_insn *insn = cs_malloc(library->handle);
	uint64_t constant = 0;

	while (len_bytes) {
		if (!cs_disasm_iter(library->handle, &bytes, &len_bytes, &addr, insn)) {
			assert_int_equal(library->machine, EM_AARCH64); /* A newer instruction. */
			bytes += 4;
			addr += 4;
			len_bytes -= 4;
		} else if (library->machine == EM_X86_64) {
			read_x86(library->handle, insn, &references);
		} else {
			read_arm(insn, &constant, &references);
		}
	}
	cs_free(insn, 1);
	return references;
}

static void check_function(const struct library *library, const char *name, uint64_t entry,
			   const struct mw_patch *patch)
{
	struct mw_trampoline trampoline;

	if (!mw_patch_relocate(patch, entry, FAR_TRAMPOLINE, &trampoline) ||
	    !mw_patch_relocate(patch, entry, TRAMPOLINE, &trampoline))
		fail_msg("%s in %s does not relocate", name, library->path);

	uint64_t start = entry + patch->offset;
	struct references before =
		references_of(library, patch->original, patch->displaced_bytes, start);
	struct references after =
		references_of(library, trampoline.bytes, trampoline.len_bytes, TRAMPOLINE);

	for (size_t i = 0; i < before.count; i++) {
		bool is_kept =
			before.addr[i] - entry < (size_t)patch->offset + patch->displaced_bytes;

		for (size_t j = 0; j < after.count; j++)
			is_kept |= after.addr[j] == before.addr[i];
		if (!is_kept)
			fail_msg("%s in %s has lost a reference", name, library->path);
	}
}

static void check_symbol(struct library *library, Elf *elf, const char *name,
			 const GElf_Sym *symbol)
{
	Elf_Scn *section = elf_getscn(elf, symbol->st_shndx);
	Elf_Data *text = elf_getdata(section, NULL);
	GElf_Shdr header;
	struct mw_patch patch;
	uint64_t offset = symbol->st_value - gelf_getshdr(section, &header)->sh_addr;
	uint64_t room_end =
		(symbol->st_value + symbol->st_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	const struct mw_patch_code code = {
		.machine = library->machine,
		.bytes = (const uint8_t *)text->d_buf + offset,
		.len_bytes = symbol->st_size,
		.room_bytes = MW_MIN(room_end - symbol->st_value, text->d_size - offset),
	};
	enum mw_patch_verdict verdict = mw_patch_plan(&code, &patch);

	library->functions++;
	if (verdict == MW_PATCH_OK) {
		library->patchable++;
		check_function(library, name, BIAS + symbol->st_value, &patch);
	} else if (strstr(" malloc calloc realloc free dl_iterate_phdr _dl_find_object ", name) &&
		   strlen(name) >= strlen("free")) {
		fail_msg("%s in %s: %s", name, library->path, mw_patch_reason(verdict));
	}
}

static void check_table(struct library *library, Elf *elf, Elf_Scn *table, size_t strings)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(elf_getdata(table, NULL), i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx && symbol.st_size)
			check_symbol(library, elf, elf_strptr(elf, strings, symbol.st_name),
				     &symbol);
}

static void check_library(const char *path)
{
	MW_CLOSED int fd = open(path, O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	struct library library = { .path = path };
	GElf_Ehdr header;
	GElf_Shdr section;

	library.machine = gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE;
	if (library.machine == EM_X86_64 || library.machine == EM_AARCH64) {
		if (library.machine == EM_X86_64)
			cs_open(CS_ARCH_X86, CS_MODE_64, &library.handle);
		else
			cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &library.handle);
		cs_option(library.handle, CS_OPT_DETAIL, CS_OPT_ON);
		for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));)
			if (gelf_getshdr(at, &section)->sh_type == SHT_DYNSYM)
				check_table(&library, elf, at, section.sh_link);
		cs_close(&library.handle);
		print_message("%s: %zu of %zu\n", path, library.patchable, library.functions);
		assert_true(library.patchable > library.functions * 95 / 100);
	}
	elf_end(elf);
}

static void test_every_function(void **state)
{
	MW_FREED char *pattern =
		mw_format("{/usr/lib/*-linux-*,/usr/*-linux-gnu/lib,/usr/lib64,/usr/lib}/%s",
			  (const char *)*state);
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found) != 0) {
		free(pattern); /* skip() does not return. */
		print_message("%s is not installed\n", (const char *)*state);
		skip();
	}
	for (size_t i = 0; i < found.gl_pathc; i++)
		check_library(found.gl_pathv[i]);
	globfree(&found);
}

#define LIBRARY(name, file)                                                                        \
	{                                                                                          \
		name, test_every_function, NULL, NULL, (void *)(file)                              \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIBRARY("test_glibc", "libc.so.6"),
		LIBRARY("test_libstdcxx", "libstdc++.so.6"),
		LIBRARY("test_jemalloc", "libjemalloc.so.2"),
		LIBRARY("test_tcmalloc", "libtcmalloc_minimal.so.4"),
		LIBRARY("test_mimalloc", "libmimalloc.so.2"),
		LIBRARY("test_musl", "ld-musl-*.so.1"),
	};

	elf_version(EV_CURRENT);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

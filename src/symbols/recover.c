#include "symbols/recover.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "symbols/file.h"
#include "target/memory.h"
#include "target/proc.h"
#include "util/scoped.h"

#define MAX_FILE_BYTES (UINT64_C(256) << 20)

static bool has_magic(struct mw_memory memory, uint64_t addr)
{
	char magic[SELFMAG];

	return mw_memory_read(memory, addr, magic, SELFMAG) && !memcmp(magic, ELFMAG, SELFMAG);
}

/* The head of the file lies before its code: exactly so by the offset, or a few pages more. */
static uint64_t find_head(struct mw_memory memory, const struct mw_code_range *range)
{
	enum {
		MAX_GAP_BYTES = 2 << 20
	};
	uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t nearest = range->addr - range->file_offset;

	if (has_magic(memory, nearest))
		return nearest;
	for (uint64_t gap = page_bytes; range->file_offset && gap <= MAX_GAP_BYTES; gap *= 2)
		if (has_magic(memory, nearest - gap))
			return nearest - gap;
	return 0;
}

/* The section headers were never loaded. */
static void forget_sections(void *file)
{
	Elf32_Ehdr *narrow = file;
	Elf64_Ehdr *wide = file;

	if (narrow->e_ident[EI_CLASS] == ELFCLASS32)
		narrow->e_shoff = narrow->e_shnum = narrow->e_shstrndx = 0;
	else
		wide->e_shoff = wide->e_shnum = wide->e_shstrndx = 0;
}

/* glibc adds the load bias to some addresses of the dynamic section, in place. */
static void unrelocate(Elf *head, uint8_t *file, size_t len_bytes, uint64_t bias)
{
	size_t width = gelf_fsize(head, ELF_T_ADDR, 1, EV_CURRENT);
	size_t index = 0;
	GElf_Phdr dynamic;

	if (!mw_elf_next_segment(head, PT_DYNAMIC, &index, &dynamic) ||
	    dynamic.p_offset > len_bytes || dynamic.p_filesz > len_bytes - dynamic.p_offset)
		return;
	for (size_t at = width; at + width <= dynamic.p_filesz; at += 2 * width) {
		uint64_t value = 0;

		memcpy(&value, file + dynamic.p_offset + at, width);
		if (value - bias < len_bytes) {
			value -= bias;
			memcpy(file + dynamic.p_offset + at, &value, width);
		}
	}
}

static void *copy_segments(struct mw_memory memory, Elf *head, uint64_t head_addr,
			   size_t *len_bytes)
{
	uint64_t bias = head_addr;
	uint64_t len = 0;
	GElf_Phdr load;

	for (size_t i = 0; mw_elf_next_segment(head, PT_LOAD, &i, &load);) {
		if (load.p_offset > MAX_FILE_BYTES ||
		    load.p_filesz > MAX_FILE_BYTES - load.p_offset)
			return NULL;
		if (!len)
			bias = head_addr - (load.p_vaddr - load.p_offset);
		len = MW_MAX(len, load.p_offset + load.p_filesz);
	}
	if (len < sizeof(Elf64_Ehdr))
		return NULL;

	uint8_t *file = mw_alloc(len, 1);

	/* A segment that cannot be read stays zero. */
	for (size_t i = 0; mw_elf_next_segment(head, PT_LOAD, &i, &load);)
		mw_memory_read(memory, bias + load.p_vaddr, file + load.p_offset, load.p_filesz);
	forget_sections(file);
	unrelocate(head, file, len, bias);
	*len_bytes = len;
	return file;
}

void *mw_recover_file(struct mw_memory memory, const struct mw_code_range *range, size_t *len_bytes)
{
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	uint64_t head_addr = find_head(memory, range);
	MW_FREED char *page = mw_alloc(page_bytes, 1);

	if (!head_addr || !mw_memory_read(memory, head_addr, page, page_bytes))
		return NULL;
	forget_sections(page);
	elf_version(EV_CURRENT);

	Elf *head = elf_memory(page, page_bytes);
	void *file = copy_segments(memory, head, head_addr, len_bytes);

	elf_end(head);
	return file;
}

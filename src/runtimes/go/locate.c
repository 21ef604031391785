#include "runtimes/go/locate.h"

#include <string.h>

#define WORD sizeof(uint64_t)
#define HEADER_BYTES (MW_GO_HEADER_WORDS + MW_GO_WORD_COUNT * WORD)

/* The runtime's moduledata starts with pointers to the header and to the names. */
#define MODULE_TEXT_WORD 22

/* 32-bit Go keeps no frame pointers, so it is left to its DWARF. */
static bool read_header(struct mw_bytes bytes, struct mw_go_table *table)
{
	if (bytes.len < HEADER_BYTES || bytes.data[MW_GO_HEADER_WORD_BYTES] != WORD)
		return false;

	uint64_t magic = mw_little_endian(bytes.data, sizeof(uint32_t));

	if (magic != MW_GO_MAGIC_1_18 && magic != MW_GO_MAGIC_1_20)
		return false;
	for (size_t i = 0; i < MW_GO_WORD_COUNT; i++)
		table->words[i] =
			mw_little_endian(bytes.data + MW_GO_HEADER_WORDS + i * WORD, WORD);
	table->bytes = bytes;
	return table->words[MW_GO_WORD_NAMES] >= HEADER_BYTES &&
	       table->words[MW_GO_WORD_NAMES] < table->words[MW_GO_WORD_FUNCTIONS] &&
	       table->words[MW_GO_WORD_FUNCTIONS] < bytes.len;
}

/* Returns the header's address, or 0. An external linker merges it into a PIE's .data.rel.ro. */
static uint64_t find_header(Elf *elf, struct mw_go_table *table)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };
	GElf_Shdr section;

	for (size_t i = 0; i < sizeof(sections) / sizeof(*sections); i++) {
		if (!gelf_getshdr(mw_elf_section(elf, sections[i]), &section))
			continue;

		struct mw_bytes bytes = mw_elf_loaded(elf, section.sh_addr);

		for (uint64_t at = 0; at < section.sh_size && at < bytes.len; at += WORD)
			if (read_header((struct mw_bytes){ bytes.data + at, bytes.len - at },
					table))
				return section.sh_addr + at;
	}
	return 0;
}

/* Gives the relocations that have no symbol in turn; *index starts at 0. */
static bool next_relocation(Elf *elf, Elf_Data **data, int *index, GElf_Rela *relocation)
{
	if (!*data) {
		Elf_Scn *section = mw_elf_section(elf, ".rela.dyn");

		*data = elf_getdata(section ? section : mw_elf_section(elf, ".rela"), NULL);
	}
	while (*data && gelf_getrela(*data, (*index)++, relocation))
		if (!GELF_R_SYM(relocation->r_info))
			return true;
	return false;
}

/* In a PIE, a pointer may stand only in the relocation that will write it. */
static uint64_t pointer_at(Elf *elf, uint64_t addr)
{
	struct mw_bytes bytes = mw_elf_loaded(elf, addr);
	uint64_t pointer = bytes.len >= WORD ? mw_little_endian(bytes.data, WORD) : 0;
	Elf_Data *data = NULL;
	GElf_Rela relocation;

	for (int i = 0; !pointer && next_relocation(elf, &data, &i, &relocation);)
		if (relocation.r_offset == addr)
			pointer = (uint64_t)relocation.r_addend;
	return pointer;
}

/* From Go 1.26 on the header has no address of the code, and moduledata has its own section. */
static uint64_t text_of_module(Elf *elf, uint64_t header_addr)
{
	GElf_Shdr section;

	if (!gelf_getshdr(mw_elf_section(elf, ".go.module"), &section) ||
	    pointer_at(elf, section.sh_addr) != header_addr)
		return 0;
	return pointer_at(elf, section.sh_addr + MODULE_TEXT_WORD * WORD);
}

struct mw_go_table mw_go_locate(Elf *elf)
{
	struct mw_go_table table = { 0 };
	bool is_go = mw_elf_section(elf, ".gopclntab") || mw_elf_section(elf, ".go.buildinfo");
	uint64_t header_addr = is_go ? find_header(elf, &table) : 0;

	if (header_addr)
		table.text_addr =
			pointer_at(elf, header_addr + MW_GO_HEADER_WORDS + MW_GO_WORD_TEXT * WORD);
	if (header_addr && !table.text_addr)
		table.text_addr = text_of_module(elf, header_addr);
	/* Under external linking the code does not start where .text does, so a guess names
	 * wrongly. */
	return table.text_addr ? table : (struct mw_go_table){ 0 };
}

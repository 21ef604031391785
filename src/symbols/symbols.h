/* ELF symbol tables. */
#ifndef MW_SYMBOLS_SYMBOLS_H
#define MW_SYMBOLS_SYMBOLS_H

#include "symbols/spans.h"
#include "symbols/view.h"

struct mw_elf_symbol {
	const char *name; /* Mangled, perhaps with "@VERSION". It lives as the module does. */
	uint64_t addr, len_bytes; /* In the ELF file; the length may be 0. */
	uint8_t binding;          /* STB_* */
	bool indirect;            /* STT_GNU_IFUNC: addr is the resolver's. */
};

typedef void mw_elf_symbol_visitor(void *context, const struct mw_elf_symbol *function);

/* As mw_module_functions. */
bool mw_symbols_visit(struct mw_elf_view *view, mw_elf_symbol_visitor *visit, void *context);

/* Fills an index whose names are mangled; among aliases, the one that users know ranks first. */
void mw_symbols_index(struct mw_elf_view *view, mw_spans *index);

#endif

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
	bool is_tls; /* STT_TLS: addr is an offset in the module's block of each thread. */
};

typedef void mw_elf_symbol_visitor(void *context, const struct mw_elf_symbol *symbol);

/* As mw_module_functions. */
bool mw_symbols_visit(struct mw_elf_view *view, mw_elf_symbol_visitor *visit, void *context);

/* The same for variables: STT_OBJECT and STT_TLS. */
void mw_symbols_visit_data(struct mw_elf_view *view, mw_elf_symbol_visitor *visit, void *context);

/* The functions and the variables of the dynamic table alone, which opens no other file. */
void mw_symbols_visit_exported(struct mw_elf_view *view, mw_elf_symbol_visitor *visit,
			       void *context);
void mw_symbols_visit_exported_data(struct mw_elf_view *view, mw_elf_symbol_visitor *visit,
				    void *context);

/* Among aliases, or symbols of one name, the one that users know ranks highest. */
int64_t mw_symbol_rank(const struct mw_elf_symbol *symbol);

/* Whether it is a program, and so comes before the libraries when a name is bound. */
bool mw_elf_is_program(Elf *elf);

/* Fills an index whose names are mangled; among aliases, the one that users know ranks first. */
void mw_symbols_index(struct mw_elf_view *view, mw_spans *index);

#endif

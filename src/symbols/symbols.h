/* ELF symbol tables. */
#ifndef MW_SYMBOLS_SYMBOLS_H
#define MW_SYMBOLS_SYMBOLS_H

#include "symbols/code.h"
#include "symbols/spans.h"
#include "symbols/view.h"

/* As mw_module_functions. */
bool mw_symbols_visit(struct mw_elf_view *view, mw_elf_symbol_visitor *visit, void *context);

/* Fills an index whose names are mangled; among aliases, the one that users know ranks first. */
void mw_symbols_index(struct mw_elf_view *view, mw_spans *index);

#endif

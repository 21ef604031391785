/* Files, lines and inlined calls, from DWARF. */
#ifndef MW_SYMBOLS_LINES_H
#define MW_SYMBOLS_LINES_H

#include <elfutils/libdw.h>

#include "core/names.h"

struct mw_lines;

struct mw_lines *mw_lines_new(Dwarf *dwarf);
void mw_lines_free(struct mw_lines *lines);

/* As mw_resolver, but with functions still mangled; 0 if nothing is known of addr. */
size_t mw_lines_find(struct mw_lines *lines, uint64_t addr, struct mw_symbol *symbols);

#endif

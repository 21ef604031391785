/* Finds functions in a module's debug information: where they begin, and where they were inlined.
 */
#ifndef MW_HEAP_CUSTOM_PARAMS_INDEX_H
#define MW_HEAP_CUSTOM_PARAMS_INDEX_H

#include <elfutils/libdw.h>

#include "symbols/module.h"

struct mw_die_index;

/* Reads nothing until asked, and then only the unit that holds the address. */
struct mw_die_index *mw_die_index_new(struct mw_module *module);
void mw_die_index_free(struct mw_die_index *index);

/* The function whose entry is at an address of the ELF file. */
bool mw_die_index_find(struct mw_die_index *index, uint64_t addr, Dwarf_Die *function);

/* Follows DW_AT_abstract_origin to the declaration that all copies of a function or value share. */
Dwarf_Die mw_die_origin(Dwarf_Die *die);

/* How much mw_module_inlined would read. */
uint64_t mw_module_dwarf_bytes(struct mw_module *module);

/* Names are mangled where the file has them so, and live as long as the module. */
typedef void mw_inlined_visitor(void *context, const char *function, const char *host);

/* Every inlined call, with the real function that holds it. Reads the whole module: slow. */
void mw_module_inlined(struct mw_module *module, mw_inlined_visitor *visit, void *context);

#endif

/*
 * A module's variables, from the same tables as its functions. They are indexed on first use. What
 * is found lives as long as the module, and what is not is NULL. For the tracer's thread only.
 */
#ifndef MW_SYMBOLS_DATA_H
#define MW_SYMBOLS_DATA_H

#include "symbols/module.h"

/*
 * By mangled name, without a version; thread-local ones too. Global is preferred to local, and the
 * default version to others. It compares every name, so keep the result.
 */
const struct mw_elf_symbol *mw_module_find_data(struct mw_module *module, const char *name);

/* The variable that holds an address of the ELF file. */
const struct mw_elf_symbol *mw_module_data_at(struct mw_module *module, uint64_t addr);

/* The thread-local variable that holds an offset in the module's block. */
const struct mw_elf_symbol *mw_module_tls_at(struct mw_module *module, uint64_t offset);

#endif

/* A file of code, and its symbols. For the tracer's thread only. */
#ifndef MW_SYMBOLS_MODULE_H
#define MW_SYMBOLS_MODULE_H

#include "core/stacks.h"
#include "symbols/range.h"
#include "symbols/symbols.h"
#include "symbols/view.h"

/* One build of one file, shared by every image that maps it. It lives as long as its cache. */
struct mw_module;

const char *mw_module_path(const struct mw_module *module);

/* An address in the process, less the same in the ELF file. */
uint64_t mw_module_bias(const struct mw_module *module, const struct mw_code_range *range);

/* Whether an address of the ELF file lies between the ends of its segments, .bss included. */
bool mw_module_spans(struct mw_module *module, uint64_t addr);

/* Whether the file is readable, and still the one that was mapped. */
bool mw_module_intact(const struct mw_module *module);

/* The frame of an address in it; 0 in the agent, which stacks leave out. */
mw_frame_id mw_module_frame(struct mw_module *module, struct mw_stacks *stacks, uint64_t addr);

struct mw_elf_view *mw_module_view(struct mw_module *module);

/* NULL if the file could not be read. One recovered from memory has no sections. */
Elf *mw_module_elf(struct mw_module *module);

/* From the file or its separate debug file; NULL if there is none. The first call is slow. */
Dwarf *mw_module_dwarf(struct mw_module *module);

/*
 * Visits every defined function, aliases included, of the fullest table: the file's .symtab, its
 * separate debug file's, or the dynamic one with .gnu_debugdata. Returns false if there was only
 * the dynamic one, or none.
 */
bool mw_module_functions(struct mw_module *module, mw_elf_symbol_visitor *visit, void *context);

#endif

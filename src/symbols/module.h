/* A file of code, and its symbols. For the tracer's thread only. */
#ifndef MW_SYMBOLS_MODULE_H
#define MW_SYMBOLS_MODULE_H

#include "core/stacks.h"
#include "symbols/range.h"
#include "symbols/symbols.h"
#include "symbols/view.h"

/*
 * One build of one file, shared by every image that maps it. Once none does, its files read as
 * zeros and it may be freed at any time: keep what you learn of it as a note, not under its
 * address.
 */
struct mw_module;

const char *mw_module_path(const struct mw_module *module);

/* Something that is worked out once for a module. It may point into the module's files. */
struct mw_note_kind {
	void *(*make)(struct mw_module *module);
	void (*destroy)(void *note); /* NULL if there is nothing to free. */
};

/* Makes it on first use. It lives at least while an image maps the module. */
void *mw_module_note(struct mw_module *module, const struct mw_note_kind *kind);
/* NULL if it has not been made. */
void *mw_module_find_note(const struct mw_module *module, const struct mw_note_kind *kind);

/* Ends its notes, and its hold on its frames. */
void mw_module_drop_notes(struct mw_module *module, struct mw_stacks *stacks);

/* It and its notes will live as long as the cache. Its files are still released when unmapped. */
void mw_module_keep(struct mw_module *module);

/* Opens its files again if they were released and are still at their paths. */
void mw_module_reopen(struct mw_module *module);

/* An address in the process, less the same in the ELF file. */
uint64_t mw_module_bias(const struct mw_module *module, const struct mw_code_range *range);

/* Whether an address of the ELF file lies between the ends of its segments, .bss included. */
bool mw_module_spans(struct mw_module *module, uint64_t addr);

/* Whether its files have been released, since no process needs them. */
bool mw_module_is_released(const struct mw_module *module);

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

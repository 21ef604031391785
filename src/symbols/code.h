/* The files behind an image, for those who look for functions. For the tracer's thread only. */
#ifndef MW_SYMBOLS_CODE_H
#define MW_SYMBOLS_CODE_H

#include <elfutils/libdw.h>

#include "unwind/image.h"

/* One build of one file, shared by every image that maps it. It lives as long as mw_modules. */
struct mw_module;

/* An executable range of an image. */
struct mw_code {
	uint64_t addr, len_bytes;
	uint64_t bias;            /* An address in the process, less the same in the ELF file. */
	struct mw_module *module; /* NULL for generated code. */
};

/* In order of address. A pointer is valid until the image next changes. */
size_t mw_image_code_count(const struct mw_image *image);
const struct mw_code *mw_image_code(const struct mw_image *image, size_t index);
const struct mw_code *mw_image_code_at(const struct mw_image *image, uint64_t addr); /* Or NULL. */

const char *mw_module_path(const struct mw_module *module);

/* NULL if the file could not be read. One recovered from memory has no sections. */
Elf *mw_module_elf(struct mw_module *module);

/* From the file or its separate debug file; NULL if there is none. The first call is slow. */
Dwarf *mw_module_dwarf(struct mw_module *module);

struct mw_elf_symbol {
	const char *name; /* Mangled, perhaps with "@VERSION". It lives as the module does. */
	uint64_t addr, len_bytes; /* In the ELF file; the length may be 0. */
	uint8_t binding;          /* STB_* */
	bool indirect;            /* STT_GNU_IFUNC: addr is the resolver's. */
};

typedef void mw_elf_symbol_visitor(void *context, const struct mw_elf_symbol *function);

/*
 * Visits every defined function, aliases included, of the fullest table: the file's .symtab, its
 * separate debug file's, or the dynamic one with .gnu_debugdata. Returns false if there was only
 * the dynamic one, or none.
 */
bool mw_module_functions(struct mw_module *module, mw_elf_symbol_visitor *visit, void *context);

/* Whether the Go compiler made the code at an address of the ELF file. */
bool mw_module_is_go(struct mw_module *module, uint64_t addr);

/* A C++ or Rust name as reports show it; any other is copied, less "@VERSION". Caller frees. */
char *mw_demangle(const char *name);

#endif

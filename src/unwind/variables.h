/* The variables of an image's files, at their addresses in the process: see symbols/data.h. */
#ifndef MW_UNWIND_VARIABLES_H
#define MW_UNWIND_VARIABLES_H

#include "unwind/code.h"

struct mw_variable {
	const struct mw_elf_symbol *symbol; /* NULL if none was found. */
	struct mw_module *module;
	uint64_t addr; /* Of its start; if it is thread-local, its offset in the module's block. */
};

/*
 * Global is preferred to local, and then the program's to a library's, which it may have copied.
 * This indexes every file; where the file is known, use mw_module_find_data.
 */
struct mw_variable mw_image_find_variable(const struct mw_image *image, const char *name);

/* The variable that holds an address. Only the file that is loaded there is indexed. */
struct mw_variable mw_image_variable_at(const struct mw_image *image, uint64_t addr);

#endif

/* The functions of one module, by name and by pattern, and whether each can be patched. */
#ifndef MW_INJECT_FUNCTIONS_H
#define MW_INJECT_FUNCTIONS_H

#include "arch/patch.h"
#include "symbols/module.h"
#include "util/scoped.h"

/* Make one for each module and keep it: it remembers what it has read of the code. */
struct mw_functions;

/* One pass over the symbol table; all else is done on first use. */
struct mw_functions *mw_functions_new(struct mw_module *module);
void mw_functions_free(struct mw_functions *functions);
MW_DEFINE_DROP(mw_functions)

/* Whether only exported names are known. */
bool mw_functions_stripped(const struct mw_functions *functions);

/*
 * By mangled name, without a version; NULL if there is none. Global is preferred to local, and
 * the default version to others. Aliases have the same addr. It lives as long as functions.
 */
const struct mw_elf_symbol *mw_functions_find(struct mw_functions *functions, const char *symbol);

/* name is demangled, and valid only during the call. */
typedef void mw_match_visitor(void *context, const struct mw_elf_symbol *function,
			      const char *name);

/* Visits each function once, however many of its aliases match. `.cold` parts are no functions. */
void mw_functions_match(struct mw_functions *functions, const char *pattern,
			mw_match_visitor *visit, void *context);

/* mw_patch_plan on the file's bytes, which also sees branches from the rest of the module. */
enum mw_patch_verdict mw_functions_plan(struct mw_functions *functions,
					const struct mw_elf_symbol *function,
					struct mw_patch *patch);

#endif

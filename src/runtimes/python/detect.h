/* Which CPython a file holds. It takes the file alone, stripped or not. */
#ifndef MW_RUNTIMES_PYTHON_DETECT_H
#define MW_RUNTIMES_PYTHON_DETECT_H

#include "runtimes/python/layout.h"
#include "symbols/module.h"

#define MW_PYTHON_MARKER "_PyRuntime"

/* NULL if that version is not known. From 3.13, `runtime` and `interpreter` come from the file. */
const struct mw_python_layout *mw_python_layout_of(unsigned minor, bool free_threaded);

/*
 * Whether the file holds an interpreter whose layout is known. If not, *problem is NULL for a file
 * that holds none, and else completes "it is ...". problem may be NULL.
 */
bool mw_python_detect(struct mw_module *module, uint64_t bias, struct mw_python *python,
		      const char **problem);

/* A function or variable that the file exports; all zeros if there is none. It is a search. */
struct mw_elf_symbol mw_python_export(struct mw_module *module, const char *name);

#endif

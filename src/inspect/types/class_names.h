/* A class as its author would write it. */
#ifndef MW_INSPECT_TYPES_CLASS_NAMES_H
#define MW_INSPECT_TYPES_CLASS_NAMES_H

/*
 * From a demangled name: without the standard library's inline namespaces and default arguments.
 * The block that make_shared<T> allocates is a T. The caller frees it.
 */
char *mw_class_name(const char *demangled);

#endif

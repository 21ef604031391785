/* Whose code a frame of a script's stack is, by its names alone. */
#ifndef MW_QUERY_AUTHORS_H
#define MW_QUERY_AUTHORS_H

#include "core/stacks.h"

/* The lower, the likelier it is the code that the user can change. */
enum mw_author {
	MW_AUTHOR_USER = 1,
	MW_AUTHOR_PACKAGE,  /* Installed, which the user's own program may be too. */
	MW_AUTHOR_LAUNCHER, /* The few lines in a bin folder that start such a program. */
	MW_AUTHOR_LIBRARY,  /* A package that is known to be a library. */
	MW_AUTHOR_STANDARD_LIBRARY,
	MW_AUTHOR_NATIVE_LIBRARY,
	MW_AUTHOR_RUNTIME, /* The interpreter, its import machinery and libc. */
};

enum mw_author mw_author_of_script(enum mw_language language, const struct mw_symbol *call);

/* Of native code, in a process whose runtime is the file `interpreter`. module may be NULL. */
enum mw_author mw_author_of_module(const char *module, const char *interpreter);

/* Whether the file is code from a string: that of python -c, but also of every dataclass. */
bool mw_script_is_from_string(const char *file);

/* Whether pytest or unittest would take the function for a test. */
bool mw_script_is_test(const struct mw_symbol *call);

/* "numpy", for a file within that package; else the file's name without its endings. Free it. */
char *mw_package_of(const char *path);

#endif

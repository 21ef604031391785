/* What is known by name of allocators, C libraries, loaders and language runtimes. */
#ifndef MW_QUERY_RUNTIME_H
#define MW_QUERY_RUNTIME_H

#include <stdbool.h>

enum mw_role {
	MW_ROLE_RUNTIME = 1 << 0,   /* Not the user's code. Each role below comes with this one. */
	MW_ROLE_MALLOC = 1 << 1,    /* All that it calls is the allocator's work. */
	MW_ROLE_LOW_LEVEL = 1 << 2, /* It gets memory, and says nothing of what for. */
	MW_ROLE_LOADER = 1 << 3,
	MW_ROLE_THREAD = 1 << 4,    /* Makes a thread. */
	MW_ROLE_STARTUP = 1 << 5,   /* Calls main. */
	MW_ROLE_KEEPS = 1 << 6,     /* What it allocates stays until the exit. */
	MW_ROLE_COLLECTOR = 1 << 7, /* Gets memory for a language runtime's own heap. */
	MW_ROLE_WRAPPER = 1 << 8,   /* As MW_ROLE_MALLOC, for an allocator on top of another. */
	MW_ROLE_SCRIPT = 1 << 9,    /* No native code at all: query/script_part.h judges it. */
};

/* These return a set of roles, and take NULL. */
unsigned mw_role_of_module(const char *path);
unsigned mw_role_of_function(const char *demangled);

/* Whether a source file belongs to a standard library, whose code gets inlined into the user's. */
bool mw_file_is_runtime(const char *path);

#endif

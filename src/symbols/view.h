/*
 * One thread's handles on a file and its debug files, each opened on first use. libelf and libdw
 * are not thread-safe, so the unwinder and the resolver have a view each.
 */
#ifndef MW_SYMBOLS_VIEW_H
#define MW_SYMBOLS_VIEW_H

#include <elfutils/libdw.h>
#include <sys/types.h>

#include "symbols/file.h"

struct mw_elf_view {
	Elf *elf;         /* May be NULL. */
	const char *path; /* Borrowed. */
	pid_t pid;        /* A process whose root may hold the debug files. */

	bool sought_debug_elf, sought_mini_elf, sought_dwarf;
	Elf *debug_elf, *mini_elf, *shared_elf;
	void *mini_file;
	Dwarf *dwarf, *shared_dwarf; /* The shared ones are what dwz has factored out. */
};

/* The separate debug file, checked by build id or checksum; or NULL. */
Elf *mw_elf_view_debug_elf(struct mw_elf_view *view);
/* The file inside .gnu_debugdata; or NULL. */
Elf *mw_elf_view_mini_elf(struct mw_elf_view *view);
Dwarf *mw_elf_view_dwarf(struct mw_elf_view *view);
void mw_elf_view_close(struct mw_elf_view *view);

#endif

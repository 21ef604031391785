/* The reader of /proc/PID/maps. */
#ifndef MW_TARGET_MAPS_H
#define MW_TARGET_MAPS_H

#include "target/proc.h"

/* One line of maps. */
struct mw_vma {
	uint64_t start, end, offset;
	uint32_t flags; /* MW_F_READ, _WRITE, _EXEC, _SHARED */
	dev_t device;
	ino_t inode;
	const char *name; /* Empty if it has none. */
};

struct mw_maps {
	MW_VEC(struct mw_vma) vmas;
	char *text;
};

/* Takes the name out of line, in place. */
bool mw_proc_parse_vma(char *line, struct mw_vma *vma);

/* The mappings that VmSize counts. False, and nothing to release, if there are none. */
bool mw_proc_maps(pid_t tid, struct mw_maps *maps);
void mw_proc_maps_release(struct mw_maps *maps);

/*
 * The first writable mapping that ends above addr, without its file, from an open maps. If it
 * fails, errno is ENOENT for none, and ENOTTY before Linux 6.11.
 */
bool mw_proc_next_writable_vma(int maps, uint64_t addr, struct mw_vma *vma);

/* The mapping that holds addr; of its file, only the inode. Before Linux 6.11 it reads all of maps.
 */
bool mw_proc_vma_at(pid_t tid, uint64_t addr, struct mw_vma *vma);

/* The most mappings that a process may have; 0 if that cannot be read. */
uint64_t mw_proc_max_map_count(void);

#endif

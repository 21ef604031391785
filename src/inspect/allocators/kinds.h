/* The allocators that are known, and which of them a process uses. */
#ifndef MW_INSPECT_ALLOCATORS_KINDS_H
#define MW_INSPECT_ALLOCATORS_KINDS_H

#include "inspect/allocators/walk.h"
#include "symbols/module.h"

struct mw_allocator_kind {
	const char *name;
	const char *file_prefix; /* Of its shared library. */
	/* Text that every build has among its constants, also when renamed and stripped. */
	const char *marks[2];
	uint64_t (*size)(
		struct mw_heap_walk *walk); /* These two are NULL if it cannot be walked. */
	void (*walk)(struct mw_heap_walk *walk);
};

/* The allocator other than glibc's that is built into a file; or NULL. It reads the file. */
const struct mw_allocator_kind *mw_allocator_in(struct mw_module *module);

/* The one that holds the most, as far as can be told, or NULL; and the name of another. */
const struct mw_allocator_kind *mw_allocator_choose(struct mw_heap_walk *walk, const char **beside);

#endif

/* What anonymous memory is used for, as far as there is evidence. The process is only read. */
#ifndef MW_MEASURE_FOOTPRINT_USES_H
#define MW_MEASURE_FOOTPRINT_USES_H

#include <libelf.h>

#include "target/maps.h"
#include "target/memory.h"
#include "trace/observer.h"

enum mw_use {
	MW_USE_OTHER,
	MW_USE_MALLOC,
	MW_USE_STACKS,
	MW_USE_AGENT,
	MW_USE_GO,
	MW_USE_JAVA,
	MW_USE_V8,
	MW_USE_PYTHON,
	MW_USE_COUNT,
	MW_USE_UNKNOWN = MW_USE_COUNT /* Until mw_uses_find. */
};

/* A mapping that has anonymous pages, or a part of one. */
struct mw_area {
	uint64_t start, end;
	uint64_t bytes, shared_bytes, huge_bytes;
	enum mw_use use;
	bool no_reserve, may_be_stack;
};

typedef MW_VEC(struct mw_area) mw_areas; /* In rising order. */

/* Which allocators and runtimes a process has. All zeros at first. */
struct mw_libraries {
	unsigned uses; /* A bit for each. */
	bool program_is_read;
};

void mw_libraries_note(struct mw_libraries *libraries, const struct mw_vma *vma);

enum mw_use mw_use_by_name(const struct mw_vma *vma);

/* Gives each area its use. The kernel joins neighbouring mappings, so it may split one. */
void mw_uses_find(const struct mw_feed *feed, const struct mw_target *target,
		  struct mw_libraries *libraries, mw_areas *areas);

/* What a core file tells of an address space. */
struct mw_saved_space {
	struct mw_memory memory;
	const struct mw_maps *maps;
	uint64_t page_bytes;
	Elf *program; /* Or NULL. */
};

/* The same, but it leaves the figures of the areas to the caller. */
void mw_uses_find_saved(const struct mw_saved_space *space, mw_areas *areas);

#endif

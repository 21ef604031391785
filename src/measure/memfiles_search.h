/* Finds memory files: in the calls that make them, and among descriptors and mappings. */
#ifndef MW_MEASURE_MEMFILES_SEARCH_H
#define MW_MEASURE_MEMFILES_SEARCH_H

#include "measure/memfiles_table.h"

struct mw_memfile_search {
	struct mw_memfile_table *table;
	struct mw_shmem_devices devices;
	uint64_t start_wall_ns;
	bool is_baseline; /* What is found was there before the attach. */
	bool was_refused; /* Some process keeps its descriptors from us. */
	bool knows_own;
	struct mw_map own; /* The files that memwatch has opened for itself. */
};

/* tid is held at the exit of a call that may have made a file. Returns whether it was one. */
bool mw_memfile_search_call(struct mw_memfile_search *search, struct mw_target *target, pid_t tid,
			    const struct mw_call *call);

/* Does what is due for the target. At until_ns it breaks off, to go on there the next time. */
void mw_memfile_search_target(struct mw_memfile_search *search, struct mw_target *target,
			      uint64_t until_ns);

/*
 * Where a target has so many descriptors that a search takes long, tries the numbers that the
 * kernel gives out next: the lowest free ones.
 */
void mw_memfile_search_newest(struct mw_memfile_search *search, struct mw_target *target);

void mw_memfile_search_release(struct mw_memfile_search *search);

#endif

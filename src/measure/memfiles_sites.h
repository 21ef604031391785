/* Sums memory files by holder, stack and name, and sends the sums that have changed. */
#ifndef MW_MEASURE_MEMFILES_SITES_H
#define MW_MEASURE_MEMFILES_SITES_H

#include "measure/memfiles_table.h"

/* All zeros is an empty one. */
struct mw_memfile_sites {
	struct mw_map sites, groups;
	struct mw_map names, name_counts; /* Those that each stack has been given. */
	struct mw_map bytes_by_pid;
	uint64_t bytes;
};

/* Every event has MW_F_MORE. Returns whether it sent any. */
bool mw_memfile_sites_send(struct mw_memfile_sites *sites, const struct mw_memfile_table *table);

/* The target is going, and the core will release what it held. */
void mw_memfile_sites_drop(struct mw_memfile_sites *sites, const struct mw_target *target);
void mw_memfile_sites_release(struct mw_memfile_sites *sites);

#endif

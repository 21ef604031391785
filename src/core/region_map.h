/* The regions of one address space, in order. All zeros is an empty one. */
#ifndef MW_CORE_REGION_MAP_H
#define MW_CORE_REGION_MAP_H

#include "core/snapshot.h"
#include "util/vec.h"

struct mw_piece {
	struct mw_region region;
	/* Of the call that mapped it. */
	int32_t tid;
	uint64_t size_bytes, serial;
};

struct mw_region_map {
	MW_VEC(struct mw_region_map_branch) branches;
};

/*
 * The lowest piece that ends above addr, or NULL. It is valid until the next insert or remove.
 * Anything but its start may be changed, as long as it overlaps no other.
 */
struct mw_piece *mw_region_map_find(const struct mw_region_map *regions, uint64_t addr);

/* The piece overlaps no other. Returns where it now is. */
struct mw_piece *mw_region_map_insert(struct mw_region_map *regions, const struct mw_piece *piece);
void mw_region_map_remove(struct mw_region_map *regions, struct mw_piece *piece);

/* The same regions, with nothing resident. */
struct mw_region_map mw_region_map_fork(const struct mw_region_map *regions);
void mw_region_map_clear(struct mw_region_map *regions);

#endif

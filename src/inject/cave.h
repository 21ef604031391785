/* Finding unused executable bytes in a target, for code that must run before any is mapped. */
#ifndef MW_INJECT_CAVE_H
#define MW_INJECT_CAVE_H

#include "target/maps.h"
#include "unwind/image.h"

/* A write to a shared mapping would reach the file. */
bool mw_is_private_code(const struct mw_vma *vma);

/*
 * The cave of MW_DETOUR_MAX_BYTES that is nearest to pc, leaving out those in which one of the
 * busy addresses lies; 0 if there is none.
 */
uint64_t mw_cave_find(const struct mw_image *image, pid_t tid, uint64_t pc, const uint64_t *busy,
		      size_t busy_count);

#endif

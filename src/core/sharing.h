/* Which threads have live blocks in each cache line, for --false-sharing. */
#ifndef MW_CORE_SHARING_H
#define MW_CORE_SHARING_H

#include "util/map.h"

#define MW_LINE_BYTES 64

/* All zeros is an empty one. */
struct mw_sharing {
	struct mw_map lines;
};

/* One block of tid's begins or ends to touch the line at that address. */
void mw_sharing_enter(struct mw_sharing *lines, uint64_t line, int32_t tid);
void mw_sharing_leave(struct mw_sharing *lines, uint64_t line, int32_t tid);

/* Fills in the line's threads, in order of arrival, and returns how many there are. */
uint32_t mw_sharing_threads(const struct mw_sharing *lines, uint64_t line,
			    uint64_t tids[MW_LINE_BYTES]);
void mw_sharing_clear(struct mw_sharing *lines);

#endif

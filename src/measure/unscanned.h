/* Where resident pages must have been that were gone before a scan could find them. */
#ifndef MW_MEASURE_UNSCANNED_H
#define MW_MEASURE_UNSCANNED_H

#include "trace/measurer.h"

/*
 * Sends rss_bytes as a scan of pid. What the last scan lacks of it goes to a stack as far as the
 * regions of all other stacks had no room for it; the rest stays unexplained.
 */
void mw_unscanned_send(const struct mw_measurer *measurer, pid_t pid, uint64_t rss_bytes);

#endif

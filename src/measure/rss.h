/*
 * RSS: when to read it, and when to scan the page tables to split it among the mappings. It falls
 * almost only by a syscall or an exit, so a reading before each of those misses no peak.
 */
#ifndef MW_MEASURE_RSS_H
#define MW_MEASURE_RSS_H

#include "trace/measurer.h"

struct mw_measurer *mw_rss_new(void);

/* The last readings, for other measurers. */
uint64_t mw_rss_bytes(const struct mw_measurer *measurer, const struct mw_target *target);
uint64_t mw_rss_tree_bytes(const struct mw_measurer *measurer);

#endif

/* One scan of an address space's page tables, for how much of each region is resident. */
#ifndef MW_MEASURE_RSS_SCAN_H
#define MW_MEASURE_RSS_SCAN_H

#include "target/pages.h"
#include "trace/measurer.h"
#include "util/vec.h"

/* Pairs, as MW_F_SCAN has them: the start of a region that has changed, and its resident bytes. */
typedef MW_VEC(uint64_t) mw_rss_changes;

/* *rss_bytes is read just after it. False if it broke off. */
bool mw_rss_scan(const struct mw_measurer *measurer, struct mw_target *target,
		 struct mw_pages *pages, mw_rss_changes *changes, uint64_t *rss_bytes);

#endif

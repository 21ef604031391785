/* Makes the sites of `rss`, which come from scans, add up to the kernel's figures. */
#ifndef MW_CORE_RSS_SPLIT_H
#define MW_CORE_RSS_SPLIT_H

#include "core/snapshot.h"

/*
 * For each process and moment, a small gap is spread over its sites and a large one becomes a site
 * of the stack `unexplained`. start_bytes is each process's RSS at the attach. The array of sites
 * has room for one more per process.
 */
void mw_rss_split_reconcile(struct mw_snapshot *snapshot, const int64_t *start_bytes,
			    mw_stack_id unexplained);

#endif

/* Which pages of an address space are resident, from its page tables. */
#ifndef MW_TARGET_PAGES_H
#define MW_TARGET_PAGES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/scoped.h"

struct mw_pages;
struct mw_smaps_entry;

/* Of the space that tid has now; after an exec, open it anew. NULL if the kernel refuses. */
struct mw_pages *mw_pages_open(pid_t tid);
void mw_pages_free(struct mw_pages *pages);
MW_DEFINE_DROP(mw_pages)

enum mw_page_state {
	MW_PAGE_ABSENT,
	MW_PAGE_SHARED, /* With another process; or it is the zero page. */
	MW_PAGE_EXCLUSIVE
};

enum mw_page_state mw_pages_state(const struct mw_pages *pages, uint64_t addr);

typedef void mw_pages_visitor(void *context, uint64_t start, uint64_t end);

/*
 * Visits, in rising order, the runs of resident pages within [start, end), without the shared zero
 * page. Reserved space costs next to nothing. False if the scan broke off, as when the process
 * ends.
 */
bool mw_pages_scan(struct mw_pages *pages, uint64_t start, uint64_t end, mw_pages_visitor *visit,
		   void *context);

/* The same for one mapping, with no need to read smaps again. */
bool mw_pages_scan_mapping(struct mw_pages *pages, const struct mw_smaps_entry *entry,
			   mw_pages_visitor *visit, void *context);

/*
 * The same for pages that are resident or swapped. Before Linux 6.7 the zero page is among them,
 * and reserved space is not free.
 */
bool mw_pages_scan_data(struct mw_pages *pages, uint64_t start, uint64_t end,
			mw_pages_visitor *visit, void *context);

/* The same for anonymous pages, by whether others map them too; the zero page counts as shared. */
bool mw_pages_scan_anonymous(const struct mw_pages *pages, uint64_t start, uint64_t end,
			     mw_pages_visitor *visit, void *shared_context,
			     void *exclusive_context);

struct mw_anonymous_pages {
	uint64_t own_bytes, shared_bytes;
};

/* Of a run that a scan has visited: its anonymous pages, by whether another process maps them. */
struct mw_anonymous_pages mw_pages_count_anonymous(const struct mw_pages *pages, uint64_t start,
						   uint64_t end);

#endif

/*
 * The sites of RSS without what a sum over processes counts repeatedly. Which pages are shared is
 * not known, so each figure is the least that the evidence allows.
 */
#ifndef MW_QUERY_RESIDENT_H
#define MW_QUERY_RESIDENT_H

#include "query/view.h"

enum mw_resident_part {
	MW_RESIDENT_SUM, /* The sites as they are. */
	MW_RESIDENT_ONCE,
	MW_RESIDENT_ANONYMOUS, /* Once, and without file cache and memory files. */
	MW_RESIDENT_FILES      /* Once, and only the mappings of files. */
};

/* A snapshot to make rows of. It borrows all but its sites from the original. */
struct mw_resident {
	struct mw_snapshot snapshot;
	enum mw_resident_part part;
};

/* The part whose sites explain a metric that has none of its own. */
enum mw_resident_part mw_resident_part_of(enum mw_metric metric);

/* For the view's moment. Other metrics, and sites of unknown processes, get MW_RESIDENT_SUM. */
struct mw_resident *mw_resident_new(const struct mw_stacks *stacks,
				    const struct mw_snapshot *snapshot, const struct mw_view *view,
				    enum mw_resident_part part);
void mw_resident_free(struct mw_resident *resident);
MW_DEFINE_DROP(mw_resident)

#endif

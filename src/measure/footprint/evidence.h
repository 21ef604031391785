/* Sends the observations of core/observed/footprint.h. */
#ifndef MW_MEASURE_FOOTPRINT_EVIDENCE_H
#define MW_MEASURE_FOOTPRINT_EVIDENCE_H

#include "measure/footprint/state.h"

/* Whether RssFile has risen enough that a walk might have a mapped file to tell of. */
bool mw_footprint_has_file_news(const struct mw_footprint_space *space);

void mw_footprint_observe_file(const struct mw_footprint *footprint,
			       struct mw_footprint_space *space, const struct mw_page_walk *walk);

/* Filling a huge page leaves no sign, so they are sampled whenever the time allows. */
void mw_footprint_observe_huge_pages(const struct mw_footprint *footprint,
				     struct mw_footprint_space *space, struct mw_time_budget *time);

#endif

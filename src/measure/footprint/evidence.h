/* Sends the observations of core/observed/footprint.h. */
#ifndef MW_MEASURE_FOOTPRINT_EVIDENCE_H
#define MW_MEASURE_FOOTPRINT_EVIDENCE_H

#include "measure/footprint/walk.h"
#include "trace/measurer.h"

/* What was last sent of an address space. */
struct mw_sent_evidence {
	uint64_t file_bytes, huge_bytes;
};

void mw_walk_send_evidence(const struct mw_measurer *measurer, const struct mw_target *target,
			   const struct mw_walk *walk, struct mw_sent_evidence *sent);

/* Whether RssFile has risen enough that a walk might have a mapped file to tell of. */
bool mw_walk_has_file_news(uint64_t file_bytes, uint64_t earlier_bytes);

#endif

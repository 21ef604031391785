/* Everything that a snapshot shows to be wrong, or worth knowing. */
#ifndef MW_FINDINGS_FINDINGS_H
#define MW_FINDINGS_FINDINGS_H

#include "findings/finding.h"

/* The most important first. The texts are unescaped. */
mw_findings mw_findings_of(const struct mw_snapshot *snapshot, struct mw_frames *frames,
			   const struct mw_report_options *options);
void mw_findings_clear(mw_findings *findings);

#define MW_FINDINGS __attribute__((cleanup(mw_findings_clear))) mw_findings

#endif
